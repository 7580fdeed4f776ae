// Starts the console: sign-in, the link to the hub, and which page shows.

import { api, session } from "./requests.js";
import { every, fill, h } from "./dom.js";
import { refresh } from "./fleet.js";
import { connect, disconnect, listen } from "./link.js";
import { addPage } from "./pages/add.js";
import { cameraPage } from "./pages/camera.js";
import { camerasPage } from "./pages/cameras.js";
import { eventsPage } from "./pages/events.js";
import { livePage } from "./pages/live.js";
import { signInPage } from "./pages/sign_in.js";
import { throughputPage } from "./pages/throughput.js";
import { whyPage } from "./pages/why.js";
import { icon } from "./parts/icons.js";
import { attempt } from "./parts/notices.js";
import { offerThemes } from "./parts/theme.js";
import { href, route } from "./routes.js";

const TABS = { live: "Live", why: "Why", cameras: "Cameras", events: "Events", throughput: "Throughput" };
const PAGES = new Map([
  ["live", livePage],
  ["why", whyPage],
  ["cameras", (visit) => (visit.name ? cameraPage(visit) : camerasPage(visit))],
  ["add", addPage],
  ["events", eventsPage],
  ["throughput", throughputPage],
]);
const REFRESH_S = 2;

const [main, nav, lost, readOnly, signOut, skip, theme] = "main nav #lost #read-only #sign-out #skip #theme"
  .split(" ")
  .map((selector) => document.querySelector(selector));
let signedIn = new AbortController();
let visit = new AbortController();

function show(page, details) {
  visit.abort();
  visit = new AbortController();
  document.querySelector("dialog")?.close();
  fill(main, page({ ...details, signal: visit.signal }));
  document.title = `${main.querySelector("h1").textContent} · facevote`;
}

function navigate(event) {
  const place = route();
  const page = PAGES.has(place.page) ? place.page : "live";
  for (const link of nav.children)
    link.ariaCurrent = link.hash === href(page.replace("add", "cameras")) ? "page" : null;
  show(PAGES.get(page), place);
  if (event) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
}

async function start() {
  let info;
  try {
    info = await api("GET", "info");
    await refresh();
  } catch (error) {
    if (error.status === 401) return;
    lost.hidden = false;
    setTimeout(start, REFRESH_S * 1000);
    return;
  }
  session.mayWrite = readOnly.hidden = info.access === "write";
  signOut.hidden = !info.token_required;
  nav.hidden = false;
  lost.hidden = true;

  signedIn.abort();
  signedIn = new AbortController();
  const { signal } = signedIn;
  // The banner already tells of a service that does not answer.
  const poll = () => refresh().catch(() => {});
  every(REFRESH_S, signal, poll);
  listen("up", signal, () => (lost.hidden = true));
  listen("down", signal, () => (lost.hidden = false));
  addEventListener("hashchange", navigate, { signal });
  connect();
  navigate();
}

function askForToken() {
  if (main.querySelector(".sign-in")) return;
  signedIn.abort();
  disconnect();
  nav.hidden = lost.hidden = readOnly.hidden = signOut.hidden = true;
  show(signInPage, { done: start });
  main.querySelector("[type=password]").focus();
}

fill(
  nav,
  Object.entries(TABS).map(([page, label]) => h("a", { href: href(page) }, icon(page), label)),
);
skip.onclick = () => main.focus();
signOut.onclick = attempt(() => api("DELETE", "session").then(askForToken));
session.addEventListener("refused", askForToken);
start();
offerThemes(theme);

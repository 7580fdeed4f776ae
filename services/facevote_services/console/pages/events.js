// Events: a live gallery of best pictures.

import { api } from "../requests.js";
import { every, fill, h, keyedList, refill, say } from "../dom.js";
import { cameras, follow } from "../fleet.js";
import { sentence } from "../format.js";
import { listen } from "../link.js";
import { button, empty, field, heading, options } from "../parts/blocks.js";
import { faceCard } from "../parts/face_card.js";
import { attempt } from "../parts/notices.js";
import { href } from "../routes.js";

const PERIODS = [
  ["", "Any"],
  ["1", "Last hour"],
  ["24", "Last 24 hours"],
  ["168", "Last 7 days"],
  ["between", "Between…"],
];
const PAGE_EVENTS = 96;
const MOST_CARDS = 240; // Past this, new arrivals push the oldest back behind "Show older".

export function eventsPage({ query, signal }) {
  const time = (name) => h("input", { type: "datetime-local", value: query.get(name) });
  const period = h("select", options(PERIODS, query.get("time")));
  const controls = { camera: h("select"), zone: h("select"), time: period, from: time("from"), until: time("until") };
  const chosen = { camera: query.get("camera") ?? "", zone: query.get("zone") ?? "" };
  const [results, download] = [h("div"), h("a.button", "Export CSV")];
  const clearer = button("Clear", clear, { class: "quiet" });
  let search = null;

  function offerChoices() {
    const zones = cameras.flatMap((camera) => (!chosen.camera || camera.name === chosen.camera ? camera.zones : []));
    for (const [key, all, named] of [
      ["camera", "All", cameras],
      ["zone", "All", zones],
    ]) {
      // History outlives a camera or a zone, so the chosen name stays on offer.
      const names = [...new Set([...named.map(({ name }) => name), chosen[key]])].filter(Boolean);
      refill(controls[key], names, () => options([["", all], ...names.map((name) => [name, name])], chosen[key]));
    }
  }

  function apply() {
    controls.from.disabled = controls.until.disabled = period.value !== "between";
    for (const [key, control] of Object.entries(controls)) chosen[key] = control.disabled ? "" : control.value;
    history.replaceState(null, "", href("events", null, chosen));
    offerChoices();
    const hours = Number(chosen.time);
    const [from, until] = [hours ? Date.now() - hours * 3.6e6 : chosen.from, chosen.until].map((at) =>
      new Date(at).toJSON(),
    );
    const { camera, zone } = chosen;
    const filters = Object.fromEntries(Object.entries({ camera, zone, from, until }).filter(([, value]) => value));
    clearer.hidden = !Object.values(chosen).some(Boolean);
    download.href = `api/events/export?${new URLSearchParams({ ...filters, format: "csv" })}`;
    search?.abort();
    search = new AbortController();
    fill(results, gallery(filters, AbortSignal.any([signal, search.signal])));
  }

  function clear() {
    for (const control of Object.values(controls)) control.value = "";
    apply();
    controls.camera.focus();
  }

  follow(signal, offerChoices);
  apply();
  const fields = Object.entries(controls).map(([key, control]) => field(sentence(key), control));
  return [
    heading("Events", "The best picture of each face, newest first.", download),
    h("search.filters", { onchange: apply }, fields, clearer),
    results,
  ];
}

function gallery(filters, signal) {
  const [opening, closing] = filters.zone ? ["zone.entered", "zone.left"] : ["face.appeared", "face.left"];
  const [grid, status] = [h("ul.gallery"), h("div", h("p.empty", h("span.spinner"), "Loading…"))];
  const older = button("Show older", attempt(load), { class: "older", hidden: true });
  const arrivals = button("", () => draw(), { class: "primary arrivals", hidden: true });
  const list = keyedList(grid, (visit) => visit.first.seq, faceCard);
  const endings = new Map();
  let visits = [];
  let drawnThrough = 0;
  let before = null;
  let head = null;
  let early = [];

  async function load() {
    const query = new URLSearchParams({ ...filters, order: "desc", limit: PAGE_EVENTS, ...(before && { before }) });
    for (const type of [opening, closing]) query.append("type", type);
    const page = await api("GET", `events?${query}`);
    for (const event of page.events) {
      const ending = endings.get(event.track);
      endings.delete(event.track);
      if (event.type === closing) endings.set(event.track, event);
      else visits.push({ first: event, latest: ending ?? event, open: !ending && !filters.until });
    }
    before = page.events.at(-1)?.seq;
    older.hidden = !page.more;
    head ??= page.head;
    take(early.splice(0));
    draw();
  }

  function wanted({ camera, zone, time }) {
    const within = !(new Date(time) < new Date(filters.from)) && !(new Date(time) >= new Date(filters.until));
    return within && camera === (filters.camera ?? camera) && zone === filters.zone;
  }

  function take(events) {
    for (const event of events.filter(({ seq }) => seq > head)) {
      if (event.type === opening && wanted(event)) visits.unshift({ first: event, latest: event, open: true });
      const visit = visits.find(({ first, open }) => open && first.track === event.track);
      const ends = event.type === closing && event.zone === filters.zone;
      if (visit && (ends || event.type === "face.updated")) Object.assign(visit, { latest: event, open: !ends });
      else if (ends && wanted(event) && !older.hidden) endings.set(event.track, event);
    }
    // Arrivals do not pile up without bound in a tab that is hidden or held.
    if (visits[MOST_CARDS]?.first.seq > drawnThrough) draw();
  }

  /** While `held`, new cards wait behind a button, so that none moves from under the pointer or the focus. */
  function draw(held = false) {
    if (!held && visits[0]?.first.seq > drawnThrough) {
      if (visits.length > MOST_CARDS) trim();
      drawnThrough = visits[0].first.seq;
    }
    const shown = visits.filter(({ first }) => first.seq <= drawnThrough);
    list(shown);
    arrivals.hidden = shown.length === visits.length;
    say(arrivals, `Show ${visits.length - shown.length} new`);
    const nothing = Object.keys(filters).length
      ? ["Nothing matches", "No face fits these filters."]
      : ["No faces yet", "They appear here as the cameras find them."];
    const none = !visits.length && older.hidden;
    refill(status, none, () => none && empty("events", ...nothing));
  }

  function trim() {
    const cut = visits.splice(MOST_CARDS);
    before = visits.at(-1).first.seq;
    // Older pages will hold the endings that came before this point, but not those after it.
    for (const [track, ending] of endings) if (ending.seq < before) endings.delete(track);
    for (const { latest, open } of cut) if (!open && latest.seq > before) endings.set(latest.track, latest);
    older.hidden = false;
  }

  function start() {
    load().catch((error) => {
      fill(
        status,
        empty("mask", "The events could not be loaded", sentence(error.message), button("Try again", start)),
      );
    });
  }

  listen("events", signal, ({ events }) =>
    head === null ? (early = [...early, ...events].slice(-1000)) : take(events),
  );
  const inUse = () => scrollY > 200 || !!grid.querySelector("button:hover, :focus-visible");
  every(0.5, signal, () => head !== null && draw(inUse()));
  start();
  return [arrivals, grid, status, older];
}

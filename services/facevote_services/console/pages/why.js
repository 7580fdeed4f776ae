// Why: what each cue sees in one camera's frames, and how it votes on each track.

import { every, h, refill } from "../dom.js";
import { cameraNamed, cameras, follow } from "../fleet.js";
import { listen, watch } from "../link.js";
import { card, heading, noCameras, noSuchCamera, options } from "../parts/blocks.js";
import { cueMap } from "../parts/cue_map.js";
import { livePicture } from "../parts/picture.js";
import { voteCharts } from "../parts/votes.js";
import { href } from "../routes.js";

const SUMMARY = "Colour, pattern and shape fail in different ways, so each has a vote.";
const MAPS = [
  ["skin", "Skin", "Colour that is like skin"],
  ["template", "Template", "Patterns that are like a face"],
  ["shape", "Shape", "Movement, and heads in it"],
  ["combined", "Combined", "Their product, for the verifier"],
];
const HOLD_MS = 1500; // A map that skips one frame is kept, or it would flicker.
const ADVICE = [
  [
    "Template is dark at the face",
    "It is too small, turned away or covered. Lower “Smallest face”, or move the camera.",
  ],
  ["Combined is bright, but there is no box", "The verifier said no, or a mask covers the spot. Lower “Lowest score”."],
  ["Skin is dark at the face", "The light is tinted or infrared. In the default profile, colour never vetoes a face."],
  ["There is a box on something else", "Choose “Not a face” on its track to mask that spot."],
];

export function whyPage({ name, signal }) {
  name ||= (cameras.find((camera) => camera.state === "online") ?? cameras[0])?.name;
  if (!name || !cameraNamed(name)) return [heading("Why", SUMMARY), name ? noSuchCamera(name) : noCameras()];

  const chooser = h("select", { "aria-label": "Camera" });
  const body = h("div");
  let shown = null;
  function choose(chosen) {
    shown?.abort();
    shown = new AbortController();
    name = chosen;
    history.replaceState(null, "", href("why", name));
    body.replaceChildren(...explanation(name, AbortSignal.any([signal, shown.signal])));
  }
  chooser.onchange = () => choose(chooser.value);
  choose(name);
  follow(signal, (all) => {
    const pairs = [...new Set([...all.map((camera) => camera.name), name])].map((one) => [one, one]);
    refill(chooser, pairs, () => options(pairs, name));
    if (cameraNamed(name)) return;
    shown.abort();
    body.replaceChildren(noSuchCamera(name));
  });
  const advice = h(
    "dl.advice",
    ADVICE.map(([sign, cure]) => h("div", h("dt", sign), h("dd.muted", cure))),
  );
  return [heading("Why", SUMMARY, chooser), body, card("Was a face missed, or a false one found?", advice)];
}

function explanation(name, signal) {
  const votes = voteCharts(name, signal);
  const picture = livePicture(name, signal, { always: true, onFrame: votes.take });
  const maps = MAPS.map(([cue, ...words]) => ({ cue, seenMs: -Infinity, ...cueMap(cue, ...words) }));
  let heard = false;

  function whyBlank(cue) {
    if (cue === "skin" && cameraNamed(name)?.privacy) return "Not shown for a camera with privacy";
    if (picture.element.dataset.state !== "live") return "No frames";
    if (!heard) return "Waiting for a scan…";
    return cue === "shape" ? "Abstains: nothing moves" : "Abstains";
  }

  function blankOut(lateOnly) {
    const live = picture.element.dataset.state === "live";
    for (const map of maps) {
      const kept = lateOnly ? performance.now() - map.seenMs < HOLD_MS : live && heard;
      if (!kept) map.blank(whyBlank(map.cue));
    }
  }

  watch("maps", name, signal);
  listen(`maps ${name}`, signal, (message) => {
    heard = true;
    for (const map of maps.filter(({ cue }) => cue in message.maps)) {
      map.seenMs = performance.now();
      map.show(message);
    }
    blankOut(true);
  });
  follow(signal, () => cameraNamed(name) && picture.update(cameraNamed(name)));
  every(1, signal, () => blankOut(false));
  blankOut(false);

  const caption = h(
    "figcaption.spread",
    h("a.clip", { href: href("cameras", name) }, "Zones, masks and settings"),
    h("small.muted.key", "unlikely", h("span.scale"), "likely"),
  );
  return [
    h(
      "div.evidence",
      h("figure.card.flush.subject", picture.element, caption),
      maps.map((map) => map.element),
    ),
    h(
      "header.subheading",
      h("h2", "Votes"),
      h("p.muted", "Log-odds over the last 10 s: above zero is for a face, below is against."),
    ),
    votes.element,
  ];
}

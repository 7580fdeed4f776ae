// Each track's votes over the last seconds, as a chart.

import { every, h, keyedList, say, svg } from "../dom.js";
import { number, sentence } from "../format.js";
import { maskButton } from "./false_face.js";
import { placed } from "./overlays.js";

const CUES = ["template", "verifier", "skin", "shape"];
const SPAN_S = 10;
const REACH = 16; // Log-odds at the top of a chart.
const TICKS = [8, 1, 0, -1, -8];
const BREAK_S = 2.5; // A still scene reports once a second; a longer silence breaks the line.
const MOST_TRACKS = 12;

const nowS = () => performance.now() / 1000;
/** From 0 at the top to 1. The scale is compressed, or the verifier's votes would flatten the weak cues'. */
const depthOf = (vote) => 0.5 - Math.asinh(2 * Math.min(Math.max(vote, -REACH), REACH)) / Math.asinh(2 * REACH) / 2;
const signed = (vote, digits) => `${vote < 0 ? "−" : vote > 0 ? "+" : ""}${number(Math.abs(vote), digits)}`;

export function voteCharts(camera, signal) {
  const [grid, note] = [h("div.tracks"), h("p.empty.slim")];
  const list = keyedList(
    grid,
    (track) => track.id,
    (track) => chart(camera, track),
  );
  const tracks = new Map();
  let inView = new Set();
  let shown = [];

  function take({ faces, width, height }) {
    inView = new Set(faces.map((face) => face.track));
    for (const { track: id, votes, score, box } of faces) {
      if (!tracks.has(id)) tracks.set(id, { id, history: [] });
      const { history } = Object.assign(tracks.get(id), { score, box, width, height });
      history.push({ atS: nowS(), votes });
      while (history[0].atS < nowS() - SPAN_S) history.shift();
    }
  }

  function draw() {
    // Cards keep their places while the visitor is about to press one's button.
    const held = grid.querySelector("button:hover, button:focus-visible");
    for (const track of tracks.values()) {
      track.inView = inView.has(track.id);
      const over = nowS() - track.history.at(-1).atS > SPAN_S || tracks.size > MOST_TRACKS;
      if (over && !track.inView) tracks.delete(track.id);
    }
    if (!held) shown = [...tracks.values()].sort((a, b) => b.inView - a.inView).slice(0, MOST_TRACKS);
    list(shown);
    const unshown = tracks.size - MOST_TRACKS;
    note.hidden = shown.length > 0 && unshown <= 0;
    say(note, unshown > 0 ? `And ${unshown} more.` : "No face is in view. Its votes appear here when one is.");
  }

  every(0.2, signal, draw);
  draw();
  return { element: h("div", grid, note), take };
}

function chart(camera, track) {
  const status = h("span.muted.grow");
  const lines = CUES.map((cue) => svg(`path.${cue}`));
  const values = CUES.map(() => h("dd"));
  const plot = svg(
    "svg.plot",
    { viewBox: `0 0 ${SPAN_S} 1`, preserveAspectRatio: "none" },
    TICKS.map((tick) => svg(tick ? "path.grid" : "path.axis", { d: `M0 ${depthOf(tick)}H${SPAN_S}` })),
    lines,
  );
  const ticks = TICKS.map((tick) => placed(h("small", signed(tick, 0)), [0, depthOf(tick)]));
  const element = h(
    "article.card.stack.track",
    h(
      "div.spread",
      h("h3", `#${track.id}`),
      status,
      maskButton(camera, track.id, () => track),
    ),
    h("div.chart", { "aria-hidden": "true" }, plot, ticks),
    h(
      "dl.legend",
      CUES.map((cue, i) => h("div", h("dt", h(`span.swatch.${cue}`), sentence(cue)), values[i])),
    ),
  );

  function update({ history, score, inView }) {
    const last = history.at(-1);
    say(status, inView ? `Score ${number(score, 2)}` : "Out of view");
    element.classList.toggle("gone", !inView);
    CUES.forEach((cue, i) => {
      const steps = history.map(({ atS, votes }, j) => {
        if (votes[cue] === null) return "";
        const joined = j && history[j - 1].votes[cue] !== null && atS - history[j - 1].atS < BREAK_S;
        return `${joined ? "L" : "M"}${(atS - history[0].atS).toFixed(2)} ${depthOf(votes[cue]).toFixed(3)}h0`;
      });
      lines[i].setAttribute("d", steps.join(""));
      const vote = last.votes[cue];
      say(values[i], vote === null ? "abstains" : signed(vote, 2));
      values[i].classList.toggle("muted", vote === null);
    });
  }
  return { element, update };
}

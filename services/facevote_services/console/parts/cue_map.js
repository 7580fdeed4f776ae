// One cue's map of the frame, in false colour, with the faces on top.

import { h, refill } from "../dom.js";
import { boxLayer } from "./overlays.js";
import { painter } from "./painter.js";
import { stage } from "./picture.js";

// Lightness rises throughout, so it reads the same without colour vision. `.scale` in why.css is its legend.
const STOPS = [
  [12, 14, 30],
  [76, 24, 112],
  [184, 55, 98],
  [246, 140, 48],
  [252, 246, 180],
];
const COLOURS = Array.from({ length: 256 }, (_, grey) => {
  const along = (grey / 256) * (STOPS.length - 1);
  const [from, to] = STOPS.slice(Math.floor(along));
  return from.map((value, channel) => value + (to[channel] - value) * (along % 1));
});

function colourise(context) {
  const image = context.getImageData(0, 0, context.canvas.width, context.canvas.height);
  const { data } = image;
  for (let i = 0; i < data.length; i += 4) {
    const colour = COLOURS[data[i]];
    data[i] = colour[0];
    data[i + 1] = colour[1];
    data[i + 2] = colour[2];
  }
  context.putImageData(image, 0, 0);
}

export function cueMap(cue, title, meaning) {
  const canvas = h("canvas", { role: "img", "aria-label": `${title} map` });
  canvas.getContext("2d", { willReadFrequently: true });
  const [boxes, veil, paint] = [boxLayer(), h("div.veil"), painter(canvas)];
  const view = stage(canvas, boxes.element);
  view.element.append(veil);

  function blank(reason) {
    view.element.dataset.state = "blank";
    refill(veil, reason, () => h("span", reason));
  }

  function show(message) {
    paint(message.maps[cue], (context) => {
      colourise(context);
      view.shape(message);
      boxes.show(message);
      view.element.dataset.state = "live";
    });
  }

  const caption = h("figcaption", h("h2", title), h("small.muted", meaning));
  return { element: h("figure.card.flush", { "data-cue": cue }, view.element, caption), show, blank };
}

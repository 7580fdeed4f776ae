// What is drawn over a picture: faces, zones and masks.

import { h, keyedList, percent, svg } from "../dom.js";

/** A layer of boxes. `show` takes a message with `faces`, `width` and `height`. */
export function boxLayer() {
  const element = h("div.layer");
  const list = keyedList(element, (face) => face.track, box);
  return { element, show: ({ faces, width, height }) => list(faces.map((face) => ({ ...face, width, height }))) };
}

function box({ track }) {
  const element = h("div.box", h("span", `#${track}`));
  const update = ({ box: [x, y, across, down], width, height }) => {
    const [left, top] = [percent(x / width), percent(y / height)];
    Object.assign(element.style, { left, top, width: percent(across / width), height: percent(down / height) });
    element.classList.toggle("high", y / height < 0.1);
  };
  return { element, update };
}

export const outlines = (...polygons) =>
  svg("svg.layer", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" }, polygons);

export const outline = (kind, corners) => svg(`polygon.${kind}`, { points: corners.join(" ") });

export function placed(element, [x, y]) {
  Object.assign(element.style, { left: percent(x), top: percent(y) });
  return element;
}

export function areaMarks({ zones, masks, zone_faces }) {
  const label = ({ name, polygon }) => {
    const corner = polygon.reduce((best, next) => (next[0] + next[1] < best[0] + best[1] ? next : best));
    const faces = Object.hasOwn(zone_faces, name) && zone_faces[name];
    return placed(h("span.zone-name", h("bdi", name), faces ? ` · ${faces}` : ""), corner);
  };
  const shapes = [...masks.map((mask) => outline("mask", mask)), ...zones.map((zone) => outline("zone", zone.polygon))];
  return [outlines(...shapes), zones.map(label)];
}

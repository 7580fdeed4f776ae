// Drawing one polygon over a picture, by pointer or by keyboard.

import { fill, h, say } from "../dom.js";
import { outline, outlines, placed } from "./overlays.js";
import { share, slotFor } from "./polygons.js";

const MAX_CORNERS = 256;
const STEP = 0.01;
const SHIFT_STEP = 0.1;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const spoken = ([x, y]) => `${Math.round(100 * x)}% across, ${Math.round(100 * y)}% down`;

/** Changes the array `corners` in place, and calls `changed` each time. */
export function sketch(corners, changed) {
  const fresh = !corners.length;
  const [shape, handles, cursor] = [outlines(), h("div.layer"), h("div.cursor")];
  const voice = h("span.unseen", { "aria-live": "polite" });
  const label = "Drawing area. Arrow keys move the cursor, Enter places a corner, Backspace takes the last one back.";
  const pad = h("div.layer.pad", { tabindex: 0, role: "application", "aria-label": label }, cursor);
  let aim = [0.5, 0.5];

  function pointOf({ clientX, clientY }) {
    const { left, top, width, height } = pad.getBoundingClientRect();
    return [share((clientX - left) / width), share((clientY - top) / height)];
  }

  function nudged([x, y], { key, shiftKey }) {
    const [across, down] = ARROWS[key].map((unit) => unit * (shiftKey ? SHIFT_STEP : STEP));
    return [share(x + across), share(y + down)];
  }

  function draw() {
    while (handles.children.length > corners.length) handles.lastChild.remove();
    while (handles.children.length < corners.length) handles.append(handle(handles.children.length));
    corners.forEach(
      (corner, i) => (placed(handles.children[i], corner).ariaLabel = `Corner ${i + 1}: ${spoken(corner)}`),
    );
    fill(shape, outline("draft", corners));
    placed(cursor, aim);
  }

  function edit(start, removed, ...added) {
    corners.splice(start, removed, ...added);
    draw();
    changed();
  }

  function place(point) {
    if (corners.length >= MAX_CORNERS || corners.some((corner) => String(corner) === String(point))) return;
    edit(fresh || corners.length < 3 ? corners.length : slotFor(corners, point), 0, point);
    say(voice, `Placed corner ${corners.length} at ${spoken(point)}`);
  }

  function handle(i) {
    const element = h("button.corner", { type: "button" });
    function remove() {
      edit(i, 1);
      (handles.children[Math.min(i, corners.length - 1)] ?? pad).focus();
    }
    element.onpointerdown = (event) => element.setPointerCapture(event.pointerId);
    element.onpointermove = (event) => element.hasPointerCapture(event.pointerId) && edit(i, 1, pointOf(event));
    element.ondblclick = remove;
    element.onkeydown = (event) => {
      if (event.key in ARROWS) edit(i, 1, nudged(corners[i], event));
      else if (event.key === "Delete" || event.key === "Backspace") remove();
      else return;
      event.preventDefault();
    };
    return element;
  }

  pad.onclick = (event) => place((aim = pointOf(event)));
  pad.onkeydown = (event) => {
    if (event.key in ARROWS) {
      placed(cursor, (aim = nudged(aim, event)));
      say(voice, spoken(aim));
    } else if (event.key === "Enter" || event.key === " ") place(aim);
    else if (event.key === "Backspace") edit(-1, 1);
    else return;
    event.preventDefault();
  };
  draw();
  return { element: h("div.layer.sketch", shape, pad, handles, voice), focus: () => pad.focus() };
}

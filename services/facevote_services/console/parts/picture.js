// One camera's live picture, with its faces and areas, or the reason why it is not live.

import { every, h, refill } from "../dom.js";
import { causeOf, duration, sentence } from "../format.js";
import { listen, watch } from "../link.js";
import { areaMarks, boxLayer } from "./overlays.js";
import { painter } from "./painter.js";

const STALE_AFTER_S = 5; // A still scene sends a preview about once a second.
const NO_FACES = { faces: [] };

/** A 16:9 stage, and within it a frame of the camera's own shape. */
export function stage(...layers) {
  const frame = h("div.frame", layers);
  const shape = ({ width, height }) => width && frame.style.setProperty("--ratio", width / height);
  return { element: h("div.stage", frame), frame, shape };
}

/** Previews are asked for only while the picture is on the screen, unless it is `always` wanted. */
export function livePicture(name, signal, { always = false, onFrame } = {}) {
  const canvas = h("canvas", { role: "img", "aria-label": `Live picture of ${name}` });
  const [areas, boxes, veil] = [h("div.layer"), boxLayer(), h("div.veil")];
  const { element, frame, shape } = stage(canvas, areas, boxes.element);
  const paint = painter(canvas);
  element.append(veil);
  let camera = null;
  let watching = null;
  let shownMs = null;
  let askedMs = performance.now();

  /** Why the picture is not live, as a state and a reason; or null. */
  function trouble() {
    if (camera.state === "paused") return ["paused", "Nothing is read from this camera."];
    if (camera.state === "offline") return ["offline", causeOf(camera)];
    const silentS = (performance.now() - Math.max(shownMs, askedMs)) / 1000;
    const overdue = silentS > STALE_AFTER_S + (camera.max_fps ? 1 / camera.max_fps : 0);
    if (watching && overdue && (camera.state === "online" || shownMs)) {
      return ["stale", `No new picture for ${duration(silentS, 0)}.`];
    }
    return shownMs > askedMs ? null : ["connecting", ""];
  }

  function judge() {
    const [state, reason] = trouble() ?? ["live"];
    if (element.dataset.state !== state) element.dataset.state = state;
    refill(veil, [state, reason], () => state !== "live" && [h("strong", sentence(state)), h("span", reason)]);
    if (state === "live") return;
    boxes.show(NO_FACES);
    onFrame?.(NO_FACES);
  }

  function want(wanted) {
    watching?.abort();
    watching = wanted && !signal.aborted ? new AbortController() : null;
    askedMs = performance.now();
    if (watching) watch("previews", name, watching.signal);
  }

  listen(`preview ${name}`, signal, (preview) =>
    paint(preview.jpeg, () => {
      shownMs = performance.now();
      shape(preview);
      boxes.show(preview);
      onFrame?.(preview);
      judge();
    }),
  );
  const observer = new IntersectionObserver((seen) => want(seen.at(-1).isIntersecting), { rootMargin: "100px" });
  if (always) want(true);
  else observer.observe(element);
  document.addEventListener("visibilitychange", () => (askedMs = performance.now()), { signal });
  signal.addEventListener("abort", () => {
    observer.disconnect();
    want(false);
  });
  every(1, signal, judge);

  function update(latest) {
    if (camera && camera.state !== "online" && latest.state === "online") askedMs = performance.now();
    camera = latest;
    if (!shownMs) shape(camera);
    refill(areas, [camera.zones, camera.masks, camera.zone_faces], () => areaMarks(camera));
    judge();
  }
  return { element, frame, update };
}

// Live: every camera as a tile.

import { h, keyedList, refill, say } from "../dom.js";
import { follow } from "../fleet.js";
import { count } from "../format.js";
import { addLink, heading, noCameras } from "../parts/blocks.js";
import { icon } from "../parts/icons.js";
import { livePicture } from "../parts/picture.js";
import { href } from "../routes.js";

export function livePage({ signal }) {
  const [summary, add, grid, none] = [h("span"), h("span", addLink()), h("ul.tiles"), noCameras()];
  const list = keyedList(grid, (camera) => camera.name, tile);
  follow(signal, (cameras) => {
    const online = cameras.filter((camera) => camera.state === "online").length;
    say(summary, cameras.length ? `${online} of ${count(cameras.length, "camera")} online` : "");
    add.hidden = !cameras.length;
    none.hidden = cameras.length > 0;
    grid.style.setProperty("--columns", Math.min(Math.ceil(Math.sqrt(cameras.length)), 4) || 1);
    list(cameras);
  });
  signal.addEventListener("abort", () => list([]));
  return [heading("Live", summary, add), grid, none];
}

function tile({ name }) {
  const life = new AbortController();
  const [faces, marks] = [h("span.muted.faces"), h("span.marks")];
  const onFrame = (frame) => say(faces, frame.faces.length ? count(frame.faces.length, "face") : "");
  const picture = livePicture(name, life.signal, { onFrame });
  const element = h(
    "li.card.flush.tile",
    picture.element,
    h(
      "div.spread.tile-text",
      h("a.clip.cover", { href: href("cameras", name), title: name }, h("bdi", name)),
      marks,
      faces,
      h("a.button.small.quiet", { href: href("why", name), "aria-label": `Why: ${name}` }, "Why"),
    ),
  );
  function update(camera) {
    picture.update(camera);
    refill(marks, camera.privacy, () => camera.privacy && h("span.badge", icon("lock"), "Privacy"));
  }
  return { element, update, close: () => life.abort() };
}

// Cameras: the list.

import { h, keyedList, refill } from "../dom.js";
import { follow } from "../fleet.js";
import { causeOf, count } from "../format.js";
import { addLink, badge, heading, noCameras } from "../parts/blocks.js";
import { cameraActions } from "../parts/camera_actions.js";
import { icon } from "../parts/icons.js";
import { href } from "../routes.js";

export function camerasPage({ signal }) {
  const [add, rows, none] = [h("span", addLink()), h("ul.card.flush.camera-list"), noCameras()];
  const list = keyedList(rows, (camera) => camera.name, row);
  follow(signal, (cameras) => {
    add.hidden = rows.hidden = !cameras.length;
    none.hidden = cameras.length > 0;
    list(cameras);
  });
  return [heading("Cameras", "Open one for its zones, masks and settings.", add), rows, none];
}

function row() {
  const element = h("li");
  function update(camera) {
    const { name, source, state, reason, width, height, zones, masks, paused, read_only, running_on } = camera;
    const facts = [
      running_on && running_on !== "local" && `On ${running_on}`,
      width && `${width} × ${height}`,
      zones.length && count(zones.length, "zone"),
      masks.length && count(masks.length, "mask"),
    ].filter(Boolean);
    const fixed = { title: "Set in the config file or on the command line" };
    refill(element, [source, state, reason, facts, paused], () => [
      h(
        "div.identity",
        h("a.clip.cover", { href: href("cameras", name), "data-key": "open" }, h("bdi", name)),
        h("small.muted.clip", source),
      ),
      h("div.condition", badge(state), h("small.muted", reason ? causeOf(camera) : facts.join(" · "))),
      h(
        "div.actions.end",
        read_only && h("span.badge", fixed, icon("lock"), "Read-only"),
        cameraActions(camera, "small"),
      ),
    ]);
  }
  return { element, update };
}

// Turning a false face into a mask.

import { session } from "../requests.js";
import { h } from "../dom.js";
import { cameraNamed, changeAreas } from "../fleet.js";
import { button } from "./blocks.js";
import { icon } from "./icons.js";
import { ask, attempt, toast } from "./notices.js";
import { sameArea, share } from "./polygons.js";
import { READ_ONLY, tomlSnippet } from "./toml.js";

/** `sighting()` gives the face's latest `box`, with the `width` and `height` of its frame. */
export function maskButton(name, track, sighting) {
  const attributes = { class: "small", "aria-label": `Not a face: mask #${track}`, title: "Ignore faces at this spot" };
  const act = attempt(() => mask(name, sighting()));
  return session.mayWrite && button([icon("mask"), "Not a face"], act, attributes);
}

async function mask(name, { box: [x, y, across, down], width, height }) {
  // A mask acts on a face's centre, so the box itself leaves half a face of room on every side.
  const [left, right] = [x, x + across].map((side) => share(side / width));
  const [top, bottom] = [y, y + down].map((side) => share(side / height));
  const polygon = [
    [left, top],
    [right, top],
    [right, bottom],
    [left, bottom],
  ];
  const camera = cameraNamed(name);
  if (camera?.read_only) {
    return ask("Mask this spot", [h("p.muted", READ_ONLY), tomlSnippet(camera, "masks", [...camera.masks, polygon])]);
  }
  const others = (masks) => masks.filter((one) => !sameArea(one, polygon));
  await changeAreas(name, "masks", (masks) => [...others(masks), polygon]);
  toast(`Masked. Faces at that spot of “${name}” are now ignored.`, { undo: () => changeAreas(name, "masks", others) });
}

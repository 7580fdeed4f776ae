// Pausing, resuming and removing a camera.

import { session } from "../requests.js";
import { h } from "../dom.js";
import { changeCamera, removeCamera } from "../fleet.js";
import { href } from "../routes.js";
import { button } from "./blocks.js";
import { ask, attempt, toast } from "./notices.js";

export function cameraActions({ name, paused, read_only }, size = "") {
  if (read_only || !session.mayWrite) return [];

  async function remove() {
    const loss = "Its settings, zones and masks are deleted. Its events and pictures stay until they expire.";
    if (!(await ask(`Remove “${name}”?`, h("p", loss), "Remove camera"))) return;
    await removeCamera(name);
    toast(`Removed “${name}”.`);
    location.hash = href("cameras");
    document.querySelector("main").focus();
  }

  const action = (verb, key, look, act) =>
    button(verb, attempt(act), { class: `${size} ${look}`, "aria-label": `${verb} ${name}`, "data-key": key });
  return [
    action(paused ? "Resume" : "Pause", "pause", "", () => changeCamera(name, { paused: !paused })),
    action("Remove", "remove", "danger", remove),
  ];
}

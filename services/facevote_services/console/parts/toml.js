// Zones and masks as lines for the config file, for cameras that the API cannot change.

import { h } from "../dom.js";
import { button } from "./blocks.js";
import { toast } from "./notices.js";

export const READ_ONLY =
  "This camera is set in the config file or on the command line, so the console cannot change it.";

// JSON's strings and arrays of numbers are also TOML's.
const text = JSON.stringify;
const corners = (polygon) => text(polygon).replaceAll(",", ", ");

function zone({ name, polygon, min_dwell_s }) {
  return `{ name = ${text(name)}, polygon = ${corners(polygon)}${min_dwell_s ? `, min_dwell_s = ${min_dwell_s}` : ""} }`;
}

/** `kind` is `zones` or `masks`, and `areas` is the whole list that the camera should have. */
export function tomlSnippet(camera, kind, areas) {
  const items = areas.map((area) => `  ${kind === "zones" ? zone(area) : corners(area)},\n`).join("");
  const lines = `${kind} = [\n${items}]\n`;
  const code = h("pre", { tabindex: 0 }, lines);
  async function copy() {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(lines);
      toast("Copied.");
    } catch {
      // Browsers offer the clipboard only over HTTPS or on loopback.
      toast("The lines are selected. Copy them with Ctrl+C or ⌘C.");
    }
  }
  const [name, table] = [h("bdi", camera.name), h("code", "[[cameras]]")];
  return h(
    "div.stack",
    h("p", "Put this in the ", table, " table of “", name, `”, in place of any ${kind} there, and restart.`),
    code,
    button("Copy TOML", copy, { class: "primary" }),
  );
}

// A camera's zones and masks: their list, and the form that goes with drawing one.

import { session } from "../requests.js";
import { fill, h, refill, say } from "../dom.js";
import { changeAreas } from "../fleet.js";
import { count, unusedName } from "../format.js";
import { button, field } from "./blocks.js";
import { icon } from "./icons.js";
import { attempt, problemLine, toast } from "./notices.js";
import { enclosesSomething, sameArea } from "./polygons.js";
import { sketch } from "./sketch.js";
import { tomlSnippet } from "./toml.js";

const KINDS = {
  zones: { title: "Zones", noun: "zone", purpose: "A zone raises an event when a face enters or leaves it." },
  masks: { title: "Masks", noun: "mask", purpose: "Faces in a mask are ignored: posters, screens, the street." },
};

/** `frame` is the picture to draw on. */
export function areasPanel(frame) {
  const [lists, editor] = [h("div.stack.loose"), h("div")];
  let camera = null;

  function section(kind) {
    const { title, noun, purpose } = KINDS[kind];
    const attributes = { class: "small", "data-key": kind };
    const add = session.mayWrite && button([icon("add"), `Draw ${noun}`], () => open(kind), attributes);
    const rows = camera[kind].map((area, i) => row(kind, area, area.name ?? `Mask ${i + 1}`));
    return h(
      "div.stack",
      h("div.spread", h("h2", title), add),
      rows.length ? h("ul.rows", rows) : h("p.muted", purpose),
    );
  }

  function row(kind, area, name) {
    const remove = attempt(async () => {
      await changeAreas(camera.name, kind, (areas) => areas.filter((one) => !sameArea(one, area)));
      toast(`Removed “${name}”.`, { undo: () => changeAreas(camera.name, kind, (areas) => [...areas, area]) });
      lists.querySelector(`[data-key=${kind}]`).focus();
    });
    const action = (verb, act) => button(verb, act, { class: "small quiet", "aria-label": `${verb} ${name}` });
    return h(
      "li",
      h(`span.swatch.${KINDS[kind].noun}`),
      h("bdi.grow", name),
      session.mayWrite && [action("Edit", () => open(kind, area)), !camera.read_only && action("Remove", remove)],
    );
  }

  function open(kind, original) {
    const { noun } = KINDS[kind];
    const corners = [...(original?.polygon ?? original ?? [])];
    const suggested = original?.name ?? unusedName(camera.zones, "Zone");
    const name = h("input", { required: true, maxlength: 64, value: suggested });
    const dwell = h("input", { type: "number", min: 0, max: 3600, step: "any", value: original?.min_dwell_s ?? 0 });
    const [progress, snippet, problem] = [h("span.muted"), h("div"), problemLine()];
    const drawing = sketch(corners, report);

    function edited(areas) {
      const zone = { name: name.value.trim(), polygon: corners, min_dwell_s: Number(dwell.value) };
      const at = original ? areas.findIndex((one) => sameArea(one, original)) : -1;
      return areas.toSpliced(at < 0 ? areas.length : at, 1, kind === "zones" ? zone : corners);
    }

    const drawn = () => corners.length >= 3 && enclosesSomething(corners);

    function report() {
      say(progress, count(corners.length, "corner"));
      say(problem, "");
      if (!camera.read_only) return;
      const waiting = h("p.muted", "The lines for the config file appear here once there are three corners.");
      fill(snippet, drawn() ? tomlSnippet(camera, kind, edited(camera[kind])) : waiting);
    }

    function close() {
      drawing.element.remove();
      fill(editor);
      lists.hidden = false;
      lists.querySelector(`[data-key=${kind}]`).focus();
    }

    async function save() {
      if (camera.read_only) return;
      if (!drawn()) throw new Error("Place at least three corners that are not in a line.");
      await changeAreas(camera.name, kind, edited);
      toast(`Saved the ${noun}.`);
      close();
    }

    const form = h(
      "form.stack",
      { onsubmit: attempt(save, problem), oninput: report },
      h("div.spread", h("h2", `${original ? "Edit" : "New"} ${noun}`), progress),
      h("p.muted", "Click the picture to place corners. Drag one to move it, or double-click to remove it."),
      keyHelp(),
      kind === "zones" && h("div.pair", field("Zone name", name), field("Shortest stay, s", dwell)),
      camera.read_only && snippet,
      problem,
      camera.read_only
        ? button("Close", close)
        : h("div.actions", h("button.primary", `Save ${noun}`), button("Cancel", close)),
    );
    for (const part of [form, drawing.element])
      part.addEventListener("keydown", ({ key }) => key === "Escape" && close());
    lists.hidden = true;
    fill(editor, form);
    frame.append(drawing.element);
    drawing.focus();
    report();
  }

  function update(latest) {
    camera = latest;
    refill(lists, [camera.zones, camera.masks], () => Object.keys(KINDS).map(section));
  }
  return { element: h("section.card", { "aria-label": "Zones and masks" }, lists, editor), update };
}

function keyHelp() {
  const keys = [
    ["Arrows", "move; further with Shift"],
    ["Enter", "places a corner"],
    ["Tab", "goes through the corners"],
    ["Backspace", "removes one"],
  ];
  return h(
    "ul.keys.muted",
    keys.map(([key, effect]) => h("li", h("kbd", key), ` ${effect}`)),
  );
}

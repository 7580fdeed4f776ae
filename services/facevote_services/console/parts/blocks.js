// The small pieces that pages are put together from.

import { session } from "../requests.js";
import { h } from "../dom.js";
import { sentence } from "../format.js";
import { href } from "../routes.js";
import { icon } from "./icons.js";

export const heading = (title, summary, ...actions) =>
  h("header.heading", h("div", h("h1", title), h("p.muted", summary)), h("div.actions", actions));

export const backToCameras = () => h("a.back", { href: href("cameras") }, icon("back"), "Cameras");

export const card = (title, ...children) => h("section.card.stack", h("h2", title), children);

export const button = (label, onclick, attributes) => h("button", { type: "button", onclick, ...attributes }, label);

export const badge = (state) => h("span.badge", { "data-state": state }, sentence(state));

export const empty = (picture, title, text, action) =>
  h("div.empty", icon(picture), h("h2", title), h("p", text), action);

export const addLink = () =>
  session.mayWrite && h("a.button.primary", { href: href("add") }, icon("add"), "Add camera");

export const noCameras = () =>
  empty("cameras", "No cameras yet", "A camera’s RTSP or HTTP address is all it takes.", addLink());

export const noSuchCamera = (name) =>
  empty("cameras", "No such camera", `There is no camera named “${name}”. It may have been removed.`, backToCameras());

let hints = 0;

export function field(label, control, hint) {
  const id = `hint-${++hints}`;
  if (hint) control.setAttribute("aria-describedby", id);
  const labelled =
    control.type === "checkbox" ? h("label.check", control, label) : h("label", h("span", label), control);
  return h("div.field", labelled, hint && h("small.muted", { id }, hint));
}

export const options = (pairs, chosen) =>
  pairs.map(([value, label]) => h("option", { value, selected: value === chosen }, label));

/** A table that scrolls sideways on a narrow screen, by keyboard too. */
export const table = (label, columns, body) =>
  h(
    "div.scroller",
    { tabindex: 0, role: "group", "aria-label": label },
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          columns.map((column) => h("th", { scope: "col" }, column)),
        ),
      ),
      body,
    ),
  );

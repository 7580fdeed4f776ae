// A camera's settings as a form, with a test of them. It serves for adding and for editing.

import { api } from "../requests.js";
import { fill, h } from "../dom.js";
import { number, sentence } from "../format.js";
import { button, field, options } from "./blocks.js";
import { icon } from "./icons.js";
import { attempt, problemLine } from "./notices.js";

const DEFAULTS = { profile: "default", transport: "tcp", verify_tls: true };

/**
 * `camera` is the stored one if `stored`, else the first values of a new one.
 * `save` gets only the settings that were changed, with null for those that were emptied.
 */
export function cameraForm(camera, { stored, action, save }) {
  const before = { ...DEFAULTS, ...camera };
  const text = (name, more) =>
    h("input", { name, value: before[name], autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...more });
  const amount = (name, min, max, step, placeholder) => text(name, { type: "number", min, max, step, placeholder });
  const check = (name) => h("input", { name, type: "checkbox", checked: before[name] });
  const choice = (name, pairs) => h("select", { name }, options(pairs, before[name]));

  const source = text("source", { required: true, inputmode: "url", placeholder: "rtsp://192.168.1.20/stream1" });
  const password = text("password", { type: "password", autocomplete: "new-password" });
  if (camera.has_password) password.placeholder = "Unchanged";
  const [problem, outcome] = [problemLine(), h("div.outcome", { "aria-live": "polite" })];
  const tell = (state, ...children) => (fill(outcome, children).dataset.state = state);

  function changes() {
    const settings = {};
    for (const input of form.querySelectorAll("[name]")) {
      const value = valueOf(input);
      if (value !== (before[input.name] ?? (input.type === "checkbox" ? false : null))) settings[input.name] = value;
    }
    const username = valueOf(form.elements.username);
    // The hub drops the stored login when the address names another server.
    if ("source" in settings && username) settings.username = username;
    if (settings.username === null && !settings.password) settings.password = null;
    return settings;
  }

  async function test() {
    if (!source.reportValidity()) return;
    tell("busy", h("span.spinner"), h("p", "Connecting to the camera…"));
    outcome.scrollIntoView({ block: "nearest" });
    try {
      const found = await api("POST", `probe?${new URLSearchParams(stored ? { camera: camera.name } : {})}`, changes());
      const facts = [
        found.width && `${found.width} × ${found.height}`,
        found.fps && `${number(found.fps)} fps`,
        found.codec,
      ];
      tell(
        "passed",
        found.jpeg ? h("img", { src: `data:image/jpeg;base64,${found.jpeg}`, alt: "Test frame" }) : icon("lock"),
        h("p", h("strong", "Connected"), ` ${facts.filter(Boolean).join(" · ")}`),
      );
    } catch (error) {
      tell("failed", icon("mask"), h("strong", "The test failed"), h("p", sentence(error.message)));
    }
  }

  const addressHint = stored
    ? "Shown without its login. If you change it, enter the login again."
    : "An RTSP or HTTP address, or the number of a camera on the service’s machine.";
  const finer = [
    h(
      "div.pair",
      field("Smallest face, px", amount("min_face_px", 8, 4096, 1, "Automatic"), "Larger saves CPU."),
      field("Lowest score", amount("min_score", 0.01, 0.99, "any", "Automatic"), "Higher gives fewer false faces."),
      field("Frame rate limit", amount("max_fps", 0.01, 120, "any", "No limit")),
      field(
        "Profile",
        choice("profile", [
          ["default", "Default"],
          ["classic", "Classic"],
        ]),
      ),
      field(
        "RTSP transport",
        choice("transport", [
          ["tcp", "TCP"],
          ["udp", "UDP"],
        ]),
      ),
    ),
    field("Decode only keyframes while empty", check("idle"), "Saves CPU, but can miss a short visit."),
    field("Check the camera’s TLS certificate", check("verify_tls")),
  ];
  const form = h(
    "form.card.camera-form",
    { onsubmit: attempt(() => save(changes()), problem), "aria-label": "Settings" },
    h(
      "div.stack",
      stored && h("h2", "Settings"),
      field("Address", source, addressHint),
      h("div.pair", field("User name", text("username")), field("Password", password)),
      !stored &&
        field("Name", text("name", { required: true, maxlength: 64 }), "Events carry it. It cannot be changed later."),
      field("Privacy", check("privacy"), "Cover faces in the live picture, and store no pictures."),
      h("details", h("summary", "More settings"), h("div.stack", finer)),
      problem,
      h("div.actions", button("Test", attempt(test)), h("button.primary", action)),
    ),
    outcome,
  );
  const reset = () => tell("idle", icon("cameras"), h("p", "Test the settings to see a frame here."));
  source.addEventListener("input", reset);
  // The browser cannot point at a wrong value that is folded away.
  form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  reset();
  return form;
}

function valueOf(input) {
  if (input.type === "checkbox") return input.checked;
  const value = input.type === "password" ? input.value : input.value.trim();
  if (!value) return null;
  return input.type === "number" ? Number(value) : value;
}

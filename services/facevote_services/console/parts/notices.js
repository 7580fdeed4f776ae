// Telling the visitor what happened, and asking before what cannot be undone.

import { h, say } from "../dom.js";
import { sentence } from "../format.js";

const TOAST_MS = 4000;
const TOAST_TO_ACT_ON_MS = 12_000;

export function toast(text, { failed = false, undo } = {}) {
  const undoOnce = attempt(() => undo().then(() => note.remove()));
  const note = h(
    failed ? "div.toast.failed" : "div.toast",
    h("span", text),
    undo && h("button", { type: "button", onclick: undoOnce }, "Undo"),
  );
  const lastsMs = failed || undo ? TOAST_TO_ACT_ON_MS : TOAST_MS;
  const expire = () => (note.matches(":hover, :focus-within") ? setTimeout(expire, TOAST_MS) : note.remove());
  document.querySelector("#toasts").replaceChildren(note);
  setTimeout(expire, lastsMs);
}

/** A listener that runs `action` one at a time, and shows its failure in the element `problem` or in a toast. */
export function attempt(action, problem) {
  let running = false;
  return async (event) => {
    event.preventDefault();
    if (running) return;
    // Not `disabled`, which would drop the focus.
    const button = event.submitter ?? event.currentTarget;
    running = true;
    button.ariaBusy = "true";
    if (problem) say(problem, "");
    try {
      await action();
    } catch (error) {
      if (problem) say(problem, sentence(error.message));
      else toast(sentence(error.message), { failed: true });
    } finally {
      running = false;
      button.ariaBusy = null;
    }
  };
}

export const problemLine = () => h("p.problem", { role: "alert" });

/** A modal dialog. It resolves to true if the button `proceed` was chosen. */
export function ask(title, body, proceed) {
  const dialog = h(
    "dialog",
    { "aria-labelledby": "dialog-title" },
    h(
      "form.stack",
      { method: "dialog" },
      h("h2", { id: "dialog-title" }, title),
      body,
      h(
        "div.actions.end",
        h("button", { autofocus: true }, proceed ? "Cancel" : "Close"),
        proceed && h("button.danger.primary", { value: "yes" }, proceed),
      ),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

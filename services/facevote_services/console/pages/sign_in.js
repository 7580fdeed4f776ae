// Trading a token for the hub's cookie. The token itself is kept nowhere.

import { api } from "../requests.js";
import { h } from "../dom.js";
import { field } from "../parts/blocks.js";
import { attempt, problemLine } from "../parts/notices.js";

export function signInPage({ done }) {
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const problem = problemLine();
  const signIn = () => api("POST", "session", { token: token.value }).then(done);
  const where = [
    "It is in the file ",
    h("code", "token"),
    " in the service’s data folder, unless the config sets one.",
  ];
  return h(
    "form.card.stack.sign-in",
    { onsubmit: attempt(signIn, problem) },
    h("h1", "Sign in"),
    // Password managers file a secret under a user name.
    h("input", { hidden: true, autocomplete: "username", value: "facevote" }),
    field("Token", token, where),
    problem,
    h("button.primary", "Sign in"),
  );
}

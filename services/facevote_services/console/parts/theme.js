// Light or dark: the system's choice, until the visitor makes the other one.

import { fill } from "../dom.js";
import { icon } from "./icons.js";

const KEY = "facevote-theme";

export function offerThemes(button) {
  const apply = () => (document.documentElement.style.colorScheme = localStorage.getItem(KEY) ?? "");
  fill(button, icon("theme")).onclick = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (localStorage.getItem(KEY) ?? system) === "dark" ? "light" : "dark";
    if (next === system) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, next);
    apply();
  };
  apply();
}

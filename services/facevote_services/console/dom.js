// Making elements. Nothing in the console parses markup, so what users typed stays text.

/** `h("a.button", {href}, "Text")`. Functions become listeners; null, undefined and false are left out. */
export function h(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  return dress(document.createElement(tag), classes, rest);
}

export function svg(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

const given = (value) => value != null && value !== false;

function dress(element, classes, rest) {
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (given(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(given));
  return element;
}

/** Leaves equal text alone, so that a selection survives and a screen reader stays quiet. */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Redraws only when `state` differs from last time's, so that polling does not take the focus away. */
export function refill(element, state, children) {
  const stamp = JSON.stringify(state);
  if (element.stamp === stamp) return;
  element.stamp = stamp;
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, children());
  if (focused) [...element.querySelectorAll("[data-key]")].find((one) => one.dataset.key === focused)?.focus();
}

/** A list whose rows outlive an update. `make(item)` gives `{element, update(item), close?()}`. */
export function keyedList(parent, keyOf, make) {
  const rows = new Map();
  return (items) => {
    const wanted = new Set(items.map(keyOf));
    for (const [key, row] of rows) {
      if (wanted.has(key)) continue;
      row.close?.();
      row.element.remove();
      rows.delete(key);
    }
    let next = parent.firstElementChild;
    for (const item of items) {
      if (!rows.has(keyOf(item))) rows.set(keyOf(item), make(item));
      const row = rows.get(keyOf(item));
      if (row.element === next) next = next.nextElementSibling;
      else parent.insertBefore(row.element, next);
      row.update(item);
    }
  };
}

/** Runs `task` at this interval while the tab shows, until the signal is aborted. */
export function every(seconds, signal, task) {
  const timer = setInterval(() => document.hidden || task(), seconds * 1000);
  signal.addEventListener("abort", () => clearInterval(timer));
}

export const percent = (share) => `${(100 * share).toFixed(2)}%`;

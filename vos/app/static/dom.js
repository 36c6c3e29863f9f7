// Building blocks. Text only ever enters the page as text nodes, so names in it cannot become markup.

/** @typedef {Node | string | false | null | undefined} Child */

const ICONS = {
  back: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  play: "M8 5.5v13l11-6.5z",
  pause: "M8 5v14M16 5v14",
  outline: "M10 10l11 4-5 2-2 5zM17 8.5a7 7 0 1 0-8.5 8.5",
  add: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M8 12h8M12 8v8",
  cut: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M8 12h8",
  paint: "M20 4l-9.5 8 2 2zM9 14c-4 0-2 5-6 6 5 1 8-1 8-4z",
  erase: "M9 20l-5-5L15 4l6 6-10 10zM9 10l6 6M11 20h9",
  background: "M5 19C3 9 10 4 20 4c0 10-5 17-15 15zM3 21L14 10",
  move: "M12 3v18M3 12h18M9 6l3-3 3 3M9 18l3 3 3-3M6 9l-3 3 3 3M18 9l3 3-3 3",
  undo: "M8 4L3 9l5 5M3 9h11a6 6 0 0 1 0 12h-3",
  redo: "M16 4l5 5-5 5M21 9H10a6 6 0 0 0 0 12h3",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  plus: "M5 12h14M12 5v14",
  minus: "M5 12h14",
  eye: "M2 12c5-9 15-9 20 0-5 9-15 9-20 0zM12 9a3 3 0 1 0 0 6 3 3 0 0 0 0-6",
  keys: "M3 6h18v12H3zM7 10h.01M11 10h.01M15 10h2M8 14h8",
  close: "M6 6l12 12M18 6L6 18",
  warning: "M12 4l10 17H2zM12 10v5M12 18h.01",
};
/** @typedef {keyof typeof ICONS} Icon */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties Or just its classes.
 * @param {...Child} children
 */
export function h(tag, properties = "", ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  return fill(element, ...children);
}

/** Replace an element's children. @template {Element} E @param {E} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return element;
}

/** @param {Icon} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.ariaHidden = "true";
  path.setAttribute("d", ICONS[name]);
  return fill(svg, path);
}

/** @param {string} label @param {() => unknown} onclick @param {Partial<HTMLButtonElement>} more */
export const button = (label, onclick, more = {}) => h("button", { type: "button", onclick, ...more }, label);

/** @param {Icon} name @param {string} label @param {string} key @param {() => unknown} onclick */
export function iconButton(name, label, key, onclick) {
  const title = key ? `${label} (${key})` : label;
  return h("button", { type: "button", className: "icon", ariaLabel: label, title, onclick }, icon(name));
}

/** @param {string} label @param {HTMLElement} input */
export const field = (label, input) => h("label", "field", h("span", "", label), input);

/** @param {{key: string, name: string}[]} options @param {string} value @param {(key: string) => unknown} choose */
export function select(options, value, choose) {
  const choices = options.map(({ key, name }) => h("option", { value: key, selected: key === value }, name));
  const element = h("select", { onchange: () => choose(element.value) }, ...choices);
  return element;
}

/** @param {string} title @param {...Child} children @returns {HTMLDialogElement} */
export function showDialog(title, ...children) {
  const header = h(
    "header",
    "",
    h("h2", "", title),
    iconButton("close", "Close", "Esc", () => dialog.close()),
  );
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { ariaLabel: title, onclose: () => dialog.remove() }, header, ...children);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const toasts = h("div", { className: "toasts", role: "status" });

/** @param {string} text @param {"note" | "fault"} kind */
export function toast(text, kind = "note") {
  const element = h("p", { className: kind, onclick: () => element.remove() }, text);
  fill(toasts, element);
  setTimeout(() => element.remove(), kind === "fault" ? 9000 : 3500);
}

/** @param {number} number @param {string} noun */
export const counted = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 || noun === "fruit" ? "" : "s"}`;

/** @param {number} seconds */
export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

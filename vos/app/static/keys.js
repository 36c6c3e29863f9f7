// Keyboard shortcuts: their names, and the sheet that lists them.

import { h, showDialog } from "./dom.js";

/** @typedef {Partial<Record<string, () => unknown>>} Keys By the names that `keyName` gives. */

const SHEET = {
  Everywhere: {
    Space: "Play or pause",
    "← →": "Step a frame; with Shift, ten",
    "+ − 0": "Zoom in, out, to fit; or the wheel",
    M: "Hide or show masks",
    "1 … 5": "Go to a step",
    "Ctrl+Z": "Undo; with Shift, redo",
  },
  "Mark and follow": {
    O: "Outline a new fruit",
    A: "Add to it; or Shift+click",
    C: "Cut from it; or right-click",
    "B E": "Brush, eraser; [ and ] size them",
    X: "Not fruit",
    H: "Move the picture",
    N: "Next doubtful frame",
  },
  Review: {
    "↓ ↑": "Next or previous fruit",
    Delete: "Not a fruit",
    G: "Merge with another",
    S: "Split at this frame",
    A: "Add a missed fruit",
  },
};

/** Such as "b", "Shift+ArrowLeft" or "Ctrl+Shift+z". Empty if the key is for a field or a dialog. @param {KeyboardEvent} event */
export function keyName(event) {
  const target = event.target instanceof Element ? event.target : document.body;
  if (event.altKey || target.closest("dialog, select, input:not([type=range])")) return "";
  const isLetter = /^[a-z]$/i.test(event.key);
  const shift = event.shiftKey && (isLetter || event.key.length > 1) ? "Shift+" : "";
  return (event.ctrlKey || event.metaKey ? "Ctrl+" : "") + shift + (isLetter ? event.key.toLowerCase() : event.key);
}

export function showShortcuts() {
  const sections = Object.entries(SHEET).map(([title, keys]) => {
    const rows = Object.entries(keys).flatMap(([key, does]) => [h("dt", "", h("kbd", "", key)), h("dd", "", does)]);
    return h("section", "", h("h3", "", title), h("dl", "", ...rows));
  });
  showDialog("Shortcuts", h("div", "sheet", ...sections)).classList.add("wide");
}

// The tools that mark fruit, with undo. Each edit is saved by the server before it is shown.

import { get, post } from "./api.js";
import { clamp, h, icon, iconButton } from "./dom.js";
import { jobs } from "./jobs.js";
import { shapeAt } from "./shapes.js";

/** @import {Editor} from "./editor.js" */
/** @import {Keys} from "./keys.js" */
/** @import {Drag, Gesture} from "./stage.js" */
/** @typedef {{frame: number, before: string, after: string}} Change */

/** @satisfies {Record<string, {name: string, key: string, drag: Drag, hint: string}>} */
const TOOLS = {
  outline: { name: "Outline", key: "O", drag: "box", hint: "Click a fruit, or drag a box round it" },
  add: { name: "Add", key: "A", drag: "pan", hint: "Click a part that the selected outline missed" },
  cut: { name: "Cut", key: "C", drag: "pan", hint: "Click a part that does not belong to the fruit" },
  paint: { name: "Brush", key: "B", drag: "stroke", hint: "Paint on the selected fruit, or a new one if none is" },
  erase: { name: "Eraser", key: "E", drag: "stroke", hint: "Rub out part of a fruit" },
  background: { name: "Not fruit", key: "X", drag: "pan", hint: "Click something that a count must leave out" },
  move: { name: "Move", key: "H", drag: "pan", hint: "Drag the picture, or click a fruit to select it" },
};
/** @typedef {keyof typeof TOOLS} Tool */

export class MarkTools {
  /** @type {Tool} */
  tool = "outline";
  /** The class of new fruit. */
  kind = "";
  /** Whether the next outline replaces that of the selected fruit. */
  replacing = false;
  /** Whether the server outlines with SAM 2, once that is known. @type {boolean | undefined} */
  sam2;
  /** @type {Change[]} */
  #done = [];
  /** @type {Change[]} */
  #undone = [];
  /** By frame, the version of the marks that the user last saw. @type {Map<number, string>} */
  #versions = new Map();
  #queue = Promise.resolve();
  #timer = 0;
  #preparing = false;
  #prepared = "";
  #undo = iconButton("undo", "Undo", "Ctrl+Z", () => this.#undoOrRedo(true));
  #redo = iconButton("redo", "Redo", "Ctrl+Shift+Z", () => this.#undoOrRedo(false));
  #size = h("input", { type: "range", ariaLabel: "Brush size", min: "2", max: "60", value: "12" });

  /** @param {Editor} editor */
  constructor(editor) {
    this.editor = editor;
    const names = /** @type {Tool[]} */ (Object.keys(TOOLS));
    this.buttons = names.map((tool) => {
      const { name, key } = TOOLS[tool];
      return h(
        "button",
        { value: tool, title: `${name} (${key})`, onclick: () => this.choose(tool) },
        icon(tool),
        name,
      );
    });
    this.#size.oninput = () => this.#resize(this.#size.valueAsNumber);
    this.element = h(
      "div",
      { role: "toolbar", ariaLabel: "Tools" },
      ...this.buttons,
      this.#size,
      h("hr"),
      this.#undo,
      this.#redo,
    );
    /** @type {Keys} */
    this.keys = {
      ...Object.fromEntries(names.map((tool) => [TOOLS[tool].key.toLowerCase(), () => this.choose(tool)])),
      "Ctrl+z": () => this.#undoOrRedo(true),
      "Ctrl+Shift+z": () => this.#undoOrRedo(false),
      "Ctrl+y": () => this.#undoOrRedo(false),
      "[": () => this.#resize(editor.stage.brush / 1.3),
      "]": () => this.#resize(editor.stage.brush * 1.3),
      Delete: () => this.remove(),
      Backspace: () => this.remove(),
      Escape: () => this.#enqueue(async () => this.select(null)),
    };
    editor.player.addEventListener("frame", () => {
      const { shown } = editor.player;
      if (shown?.layer.version) this.#versions.set(shown.index, shown.layer.version);
      this.prepareSoon();
    });
    editor.stage.addEventListener("view", () => this.prepareSoon());
  }

  attach() {
    this.editor.stage.onGesture = (gesture) => this.#gesture(gesture);
    this.choose("outline");
  }

  /** @param {Tool} tool @param {boolean} replacing */
  choose(tool, replacing = false) {
    const { stage } = this.editor;
    [this.tool, this.replacing, stage.drag] = [tool, replacing, TOOLS[tool].drag];
    stage.say(replacing ? `Click where fruit ${stage.selected} really is` : TOOLS[tool].hint);
    for (const button of this.buttons) button.ariaPressed = String(button.value === tool);
    this.#size.hidden = stage.drag !== "stroke";
    this.#undo.disabled = !this.#done.length;
    this.#redo.disabled = !this.#undone.length;
    stage.draw();
  }

  /** @param {number | null} id */
  select(id) {
    this.editor.stage.selected = id;
    this.choose(this.tool);
    this.editor.step?.frameShown?.();
  }

  remove() {
    const { stage, player } = this.editor;
    const frame = player.index;
    return this.#enqueue(async () => {
      if (stage.selected) await this.#edit(frame, { action: "delete", id: stage.selected });
      this.select(null);
    });
  }

  /** Name the class of new fruit, and of the selected one. @param {string} kind */
  rename(kind) {
    const [id, frame] = [this.editor.stage.selected, this.editor.player.index];
    this.kind = kind;
    return id && this.#enqueue(() => this.#edit(frame, { action: "name", id, class_name: kind }));
  }

  /** Have the server get ready for clicks, once the user rests on a frame. */
  prepareSoon() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#prepare(), 350);
  }

  async #prepare() {
    const { player, stage, video, step, signal } = this.editor;
    const wanted = `${player.index} ${stage.view}`;
    if (
      !step?.outlines ||
      player.playing ||
      jobs.busy ||
      signal.aborted ||
      this.#preparing ||
      wanted === this.#prepared
    )
      return;
    [this.#preparing, this.#prepared] = [true, wanted];
    stage.element.dataset.ready = "no";
    try {
      ({ sam2: this.sam2 } = await post(`videos/${video.key}/frames/${player.index}/prepare`, { view: stage.view }));
    } finally {
      this.#preparing = false;
      stage.element.dataset.ready = "yes";
    }
    this.editor.step?.frameShown?.();
    this.prepareSoon();
  }

  /** @param {number} radius */
  #resize(radius) {
    this.#size.valueAsNumber = this.editor.stage.brush = clamp(radius, 2, 60);
    this.editor.stage.draw();
  }

  /** @param {Gesture} gesture */
  #gesture({ points, add, cut }) {
    const { player, stage } = this.editor;
    const seen = player.shown;
    if (!seen) return;
    if (player.playing || player.index !== seen.index) player.go(seen.index);
    const [{ view, scale }, replacing, stroke] = [stage, this.replacing, stage.drag === "stroke"];
    const tool = stroke
      ? cut
        ? "erase"
        : this.tool
      : points.length > 1
        ? "outline"
        : cut
          ? "cut"
          : add
            ? "add"
            : this.tool;
    const radius = (stroke ? stage.brush : tool === "background" ? 10 : 3) / scale;
    return this.#enqueue(async () => {
      // Looked up only now, since an edit ahead of this one in the queue may have put a fruit there.
      const { layer } = player.shown?.index === seen.index ? player.shown : seen;
      const under = shapeAt(layer, points[0])?.id ?? null;
      const selects = tool === "move" || (tool === "outline" && under && points.length === 1 && !replacing);
      if (selects) return this.select(under);
      const id =
        tool === "outline" && !replacing
          ? null
          : tool === "cut" || tool === "erase"
            ? (under ?? stage.selected)
            : stage.selected;
      await this.#edit(seen.index, { action: tool, id, points, radius, view, class_name: this.kind });
    });
  }

  /** @param {number} frame @param {object} edit */
  async #edit(frame, edit) {
    const before = this.#versions.get(frame) ?? "";
    const { id, version } = await this.#send(frame, { ...edit, version: before });
    if (version !== before) {
      this.#done.push({ frame, before, after: version });
      this.#undone = [];
    }
    this.select(id);
  }

  /** @param {boolean} back */
  #undoOrRedo(back) {
    return this.#enqueue(async () => {
      const [from, to] = back ? [this.#done, this.#undone] : [this.#undone, this.#done];
      const change = from.pop();
      if (!change) return;
      const [version, target] = back ? [change.after, change.before] : [change.before, change.after];
      this.editor.player.go(change.frame);
      await this.#send(change.frame, { action: "restore", version, to: target });
      to.push(change);
      this.choose(this.tool);
    });
  }

  /** @param {number} frame @param {object} edit @returns {Promise<{id: number | null, version: string}>} */
  async #send(frame, edit) {
    const { editor } = this;
    editor.stage.element.ariaBusy = "true";
    try {
      const edited = await post(`videos/${editor.video.key}/frames/${frame}/edit`, edit);
      this.#versions.set(frame, edited.version);
      editor.stage.selected = edited.id;
      return edited;
    } finally {
      await editor.player.refresh().finally(() => (editor.stage.element.ariaBusy = null));
      editor.video = await get(`videos/${editor.video.key}`);
      editor.timeline.marked = editor.video.markedFrames;
      editor.timeline.draw();
      editor.step?.update();
    }
  }

  /** Edits are made one after another, however quick the clicks. @param {() => Promise<void>} work */
  #enqueue(work) {
    return (this.#queue = this.#queue.then(work).catch(reportError));
  }
}

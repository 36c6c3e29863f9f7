// The step that checks a count: every fruit as a crop, the doubtful first, with delete, merge, split and add.

import { countsOf, get, post } from "./api.js";
import { button, counted, field, fill, h, iconButton, select, toast } from "./dom.js";
import { Grid } from "./grid.js";
import { showReport } from "./report.js";
import { shapeAt } from "./shapes.js";

/** @import {Count, Fruit} from "./api.js" */
/** @import {Editor} from "./editor.js" */
/** @import {Keys} from "./keys.js" */
/** @import {Gesture} from "./stage.js" */

const DOUBTFUL = 0.5;

export class ReviewStep {
  /** The key of the count under review. */
  layer = "none";
  panel = h("div", "panel review");
  /** @type {Count} */
  #count = { revision: "", classes: [], fruit: [], edits: [] };
  /** What the next click on a fruit or the picture does. @type {"select" | "merge" | "add"} */
  #mode = "select";
  /** @type {object[]} */
  #undone = [];
  #queue = Promise.resolve();
  #kind = "";
  #head = h("div", "head");
  #detail = h("div", "card");
  #split = button("Split here", () => this.#splitHere(), { title: "From this frame on it is another fruit (S)" });
  #grid = new Grid((/** @type {Fruit} */ fruit) => this.#cell(fruit));
  /** @type {Keys} */
  keys = {
    ArrowDown: () => this.#move(1),
    ArrowUp: () => this.#move(-1),
    Delete: () => this.#delete(),
    Backspace: () => this.#delete(),
    g: () => this.#selected && this.#setMode("merge"),
    s: () => this.#splitHere(),
    a: () => this.#setMode("add"),
    Escape: () => this.#setMode("select"),
    "Ctrl+z": () => this.#undo(),
    "Ctrl+Shift+z": () => this.#redo(),
    "Ctrl+y": () => this.#redo(),
  };

  /** @param {Editor} editor */
  constructor(editor) {
    this.editor = editor;
    editor.stage.selected = null;
    editor.stage.say("");
    editor.stage.onGesture = (gesture) => this.#gesture(gesture);
  }

  get outlines() {
    return this.#mode === "add";
  }

  get #selected() {
    return this.#count.fruit.find(({ id }) => id === this.editor.stage.selected);
  }

  get #path() {
    return `videos/${this.editor.video.key}/reviews/${this.layer}`;
  }

  async update() {
    const { editor } = this;
    const counts = countsOf(editor.video);
    if (!counts.some(({ key }) => key === this.layer)) this.layer = counts[0]?.key ?? "none";
    if (!counts.length) {
      const words = h("p", "", "Once this video is counted, every fruit shows here, the doubtful first.");
      const next = button("Count the fruit", () => editor.go("count"), { className: "primary" });
      return void fill(
        this.panel,
        h("div", "body", h("h2", "", "Nothing to review yet"), words),
        h("footer", "", next),
      );
    }
    /** @type {Count} */
    const count = await get(this.#path);
    if (editor.step !== this) return;
    if (!this.panel.contains(this.#head)) {
      const report = button("Make the report", () => showReport(this.layer), { className: "primary" });
      const add = button("Add a missed fruit", () => this.#setMode("add"), { title: "A" });
      fill(this.panel, this.#head, this.#grid.element, this.#detail, h("footer", "row even", add, report));
    } else if (count.revision === this.#count.revision) return;
    editor.player.layer = this.layer;
    this.#showCount(count);
    this.#choose(this.#selected ?? count.fruit[0]);
  }

  frameShown() {
    const [fruit, { index }] = [this.#selected, this.editor.player];
    this.#split.disabled = !fruit || index <= fruit.first_frame || index > fruit.last_frame;
  }

  /** @param {Count} count */
  #showCount(count) {
    const { fruit, classes, edits } = (this.#count = count);
    const counts = countsOf(this.editor.video);
    const doubtful = fruit.filter(({ doubt }) => doubt >= DOUBTFUL).length;
    const kinds =
      classes.length > 1
        ? classes.map((name) => `${fruit.filter((one) => one.class_name === name).length} ${name}`)
        : [];
    const facts = [
      ...kinds,
      doubtful ? `${doubtful} worth a look` : "None in doubt",
      edits.length > 0 && counted(edits.length, "edit"),
    ];
    const undo = Object.assign(
      iconButton("undo", "Undo", "Ctrl+Z", () => this.#undo()),
      { disabled: !edits.length },
    );
    const redo = Object.assign(
      iconButton("redo", "Redo", "Ctrl+Shift+Z", () => this.#redo()),
      { disabled: !this.#undone.length },
    );
    const choose = (/** @type {string} */ key) => ((this.layer = key), (this.#undone = []), this.editor.redraw());
    const lost = edits.filter(({ status }) => status === "lost");
    fill(
      this.#head,
      h("div", "row", h("h2", "", counted(fruit.length, "fruit")), undo, redo),
      h("p", "small", facts.filter(Boolean).join(" · ")),
      counts.length > 1 && field("Count", select(counts, this.layer, choose)),
      lost.length > 0 &&
        h(
          "details",
          "small",
          h("summary", "", `${counted(lost.length, "edit")} no longer fit this count`),
          ...lost.map(({ text }) => h("p", "", text)),
        ),
    );
    this.#grid.show(fruit);
  }

  /** @param {Fruit} fruit */
  #crop({ id, frame, box }) {
    return h("img", { src: `api/${this.#path}/crops/${id}?view=${frame},${box}`, alt: "", draggable: false });
  }

  /** @param {Fruit} fruit */
  #cell(fruit) {
    const properties = {
      className: fruit.doubt >= DOUBTFUL ? "doubtful" : "",
      ariaLabel: `Fruit ${fruit.id}`,
      ariaPressed: String(fruit.id === this.editor.stage.selected),
      title: fruit.reasons.join("; "),
      onclick: () => this.#pick(fruit.id, true),
    };
    return h("button", properties, this.#crop(fruit), h("span", "", String(fruit.id)));
  }

  /** @param {Fruit | undefined} fruit @param {boolean} seek Whether to go to its best view. */
  #choose(fruit, seek = true) {
    const { stage, player, timeline } = this.editor;
    stage.selected = fruit?.id ?? null;
    timeline.span = fruit ? [fruit.first_frame, fruit.last_frame] : null;
    timeline.draw();
    this.#grid.each((one, cell) => (cell.ariaPressed = String(one === fruit)));
    this.#setMode("select");
    if (!fruit) return;
    this.#grid.reveal(fruit);
    if (seek) player.go(fruit.frame).then(() => stage.selected === fruit.id && stage.reveal(fruit.box));
  }

  /** @param {"select" | "merge" | "add"} mode */
  #setMode(mode) {
    const [{ stage, player, tools }, fruit, { classes }] = [this.editor, this.#selected, this.#count];
    this.#mode = mode;
    stage.drag = mode === "add" ? "box" : "pan";
    stage.say(
      {
        select: "",
        merge: `Pick the fruit that is the same as ${fruit?.id}`,
        add: "Click the missed fruit, or drag a box round it",
      }[mode],
    );
    stage.draw();
    tools.prepareSoon();
    this.frameShown();
    const cancel = button("Cancel", () => this.#setMode("select"));
    if (mode === "add") {
      if (!classes.includes(this.#kind)) this.#kind = classes[0] ?? "";
      const kinds = select(
        classes.map((name) => ({ key: name, name })),
        this.#kind,
        (name) => (this.#kind = name),
      );
      return fill(
        this.#detail,
        h("h3", "", "Add a missed fruit"),
        classes.length > 1 ? field("Kind", kinds) : h("p", "small", "Go to a frame where it shows, and click it."),
        cancel,
      );
    }
    if (!fruit) return fill(this.#detail, h("p", "small", "Pick a fruit, here or in the picture."));
    if (mode === "merge")
      return fill(
        this.#detail,
        h("h3", "", `Merge fruit ${fruit.id}`),
        h("p", "small", "Pick its other half, in the list or in the picture."),
        cancel,
      );
    const { id, first_frame: first, last_frame: last, jump } = fruit;
    const twin = this.#count.fruit.find((one) => one.id === fruit.twin);
    const play = button(
      first === last ? `Frame ${first}` : `Play frames ${first}–${last}`,
      () => (stage.zoomBy(0), player.go(first).then(() => (first < last ? player.toggle(last) : undefined))),
      { className: "link" },
    );
    const reasons = fruit.reasons.join("; ") || `seen on ${counted(fruit.visible_frames, "frame")}`;
    fill(
      this.#detail,
      h("div", "row", h("h3", "", `Fruit ${id}${classes.length > 1 ? `, ${fruit.class_name}` : ""}`), play),
      h("p", "small reasons", reasons),
      twin &&
        h(
          "div",
          "row offer",
          this.#crop(twin),
          button(`Same as ${twin.id}: merge them`, () => this.#change({ action: "merge", id, other: twin.id })),
        ),
      jump !== null &&
        button(`See frame ${jump}, where it may change fruit`, () => player.go(jump), { className: "link" }),
      h(
        "div",
        "row even",
        button("Not a fruit", () => this.#delete(), { title: "Delete" }),
        button("Merge…", () => this.#setMode("merge"), { title: "G" }),
        this.#split,
      ),
    );
  }

  /** @param {number} id @param {boolean} seek */
  #pick(id, seek) {
    const chosen = this.#selected;
    if (this.#mode === "merge" && chosen && chosen.id !== id)
      return this.#change({ action: "merge", id: chosen.id, other: id });
    this.#choose(
      this.#count.fruit.find((fruit) => fruit.id === id),
      seek,
    );
  }

  /** @param {Gesture} gesture */
  #gesture({ points }) {
    const { shown } = this.editor.player;
    if (!shown) return;
    if (this.#mode === "add") {
      return this.#change({
        action: "add",
        frame: shown.index,
        points,
        view: this.editor.stage.view,
        class_name: this.#kind || null,
      });
    }
    const shape = shapeAt(shown.layer, points[0]);
    return shape && this.#pick(shape.id, false);
  }

  /** @param {number} by */
  #move(by) {
    const { fruit } = this.#count;
    const next = fruit[fruit.findIndex(({ id }) => id === this.editor.stage.selected) + by];
    if (next) this.#choose(next);
  }

  #delete() {
    return this.#selected && this.#change({ action: "delete", id: this.#selected.id });
  }

  #splitHere() {
    return this.#selected && this.#change({ action: "split", id: this.#selected.id, frame: this.editor.player.index });
  }

  #undo() {
    return this.#count.edits.length && this.#change({ action: "undo" });
  }

  #redo() {
    return this.#undone.length && this.#change({ action: "redo" });
  }

  /** Edits are sent one after another. @param {{action: string, id?: number} & Record<string, unknown>} change */
  #change(change) {
    const send = async () => {
      const [before, { action }] = [this.#count.fruit, change];
      if (change.id && !before.some(({ id }) => id === change.id)) return; // A key was pressed twice.
      const place = before.findIndex(({ id }) => id === this.editor.stage.selected);
      /** @type {Count} */
      const count = await post(this.#path, {
        ...change,
        edit: action === "redo" ? this.#undone.at(-1) : null,
        revision: this.#count.revision,
      });
      this.#undone = count.undone
        ? [...this.#undone, count.undone]
        : action === "redo"
          ? this.#undone.slice(0, -1)
          : [];
      toast(count.text ?? "The last edit is undone.");
      if (this.editor.step !== this) return;
      this.#showCount(count);
      const known = new Set(before.map(({ id }) => id));
      const made = count.fruit.find(({ id }) => id === count.id || !known.has(id));
      const next = made ?? this.#selected ?? count.fruit[Math.min(place, count.fruit.length - 1)];
      this.#choose(next, action !== "add" && action !== "split");
      await this.editor.player.refresh();
    };
    const recover = async (/** @type {unknown} */ error) => (reportError(error), this.editor.redraw());
    return (this.#queue = this.#queue.then(send).catch(recover).catch(reportError));
  }
}

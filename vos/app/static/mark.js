// The two steps that use the marking tools: Mark, and Follow with its corrections.

import { followedOf } from "./api.js";
import { button, counted, field, fill, h } from "./dom.js";
import { jobs } from "./jobs.js";
import { colourOf } from "./shapes.js";

/** @import {Editor} from "./editor.js" */

/** The fruit on this frame, and what can be done to the selected one. */
class FruitList {
  element = h("section");
  #drawn = "";

  /** @param {Editor} editor */
  constructor(editor) {
    this.editor = editor;
  }

  draw() {
    const { player, stage, tools, video } = this.editor;
    if (player.playing || !player.shown) return;
    const { objects, classes = {} } = player.shown.layer;
    const [shown, id] = [objects.map((shape) => shape.id), stage.selected];
    const state = JSON.stringify([shown, classes, id]);
    if (state === this.#drawn) return;
    this.#drawn = state;
    /** @param {number} one */
    const chip = (one) => {
      const element = button(String(one), () => tools.select(one === id ? null : one), {
        className: shown.includes(one) ? "chip" : "chip hidden",
        ariaPressed: String(one === id),
        ariaLabel: `Fruit ${one}`,
        title: shown.includes(one) ? classes[one] : "Not seen on this frame",
      });
      element.style.setProperty("--colour", colourOf(one));
      return element;
    };
    const ids = Object.keys(classes).map(Number);
    const kind = h("input", {
      value: (id && classes[id]) || "",
      maxLength: 60,
      onchange: () => tools.rename(kind.value),
    });
    kind.setAttribute("list", "kinds");
    const selected = [
      h("h3", "", `Fruit ${id}`),
      shown.includes(id ?? 0) && field("Kind", kind),
      h("datalist", { id: "kinds" }, ...video.classes.map((value) => h("option", { value }))),
      h(
        "div",
        "row even",
        button("Outline again", () => tools.choose("outline", true)),
        button("Remove", () => tools.remove(), { title: "From this frame on (Delete)" }),
      ),
    ];
    fill(
      this.element,
      ids.length > 0 && h("h3", "", `${counted(shown.length, "fruit")} on this frame`),
      ids.length > 0 && h("div", "chips", ...ids.map(chip)),
      ids.includes(id ?? 0) && h("div", "card", ...selected),
    );
  }
}

export class MarkStep {
  layer = "marks";
  outlines = true;
  #next = h("footer");
  #quality = h(
    "p",
    { className: "small", hidden: true },
    "These outlines go by colour alone. SAM 2’s are closer: it needs the sam2 extra, and a network once.",
  );

  /** @param {Editor} editor */
  constructor(editor) {
    this.editor = editor;
    this.tools = editor.tools;
    this.list = new FruitList(editor);
    const words = "Click a fruit and it is outlined. Zoom in on small ones. Every mark is saved as you make it.";
    this.panel = h(
      "div",
      "panel",
      h("div", "body", h("h2", "", "Mark some fruit"), h("p", "", words), this.list.element, this.#quality),
      this.#next,
    );
  }

  frameShown() {
    this.list.draw();
    this.#quality.hidden = this.tools.sam2 !== false;
  }

  update() {
    const { editor } = this;
    const { markedFruit, markedFrames } = editor.video;
    const disabled = !markedFruit;
    const follow = () => (
      editor.go("follow"),
      jobs.busy || jobs.start({ kind: "follow", videos: [editor.video.key], subject: editor.video.name })
    );
    const tally = `${counted(markedFruit, "fruit")} marked on ${counted(markedFrames.length, "frame")}`;
    fill(
      this.#next,
      h("p", "small", disabled ? "About five are enough to count the rest." : tally),
      button("Count all fruit like these", () => editor.go("count"), { className: "primary", disabled }),
      button("Follow only these", follow, { disabled }),
    );
  }
}

export class FollowStep {
  layer = "marks";
  outlines = true;
  keys = { n: () => this.#nextDoubt() };
  #words = h("div");
  #doubts = h("section");
  #next = h("footer");
  /** While masks come in, the view advances to the latest, as long as the user stays on this frame. */
  #autoFrame;
  #nextTraceAt = 0;
  #suggested = "";

  /** @param {Editor} editor */
  constructor(editor) {
    this.editor = editor;
    this.tools = editor.tools;
    this.list = new FruitList(editor);
    this.#autoFrame = editor.player.index;
    this.panel = h("div", "panel", h("div", "body", this.#words, this.#doubts, this.list.element), this.#next);
    const listener = () => (editor.step === this ? this.#progress() : jobs.removeEventListener("progress", listener));
    jobs.addEventListener("progress", listener, { signal: editor.signal });
  }

  frameShown() {
    const { trace, player } = this.editor;
    this.list.draw();
    if (this.#suggested === String(trace.suggested)) return;
    this.#suggested = String(trace.suggested);
    const frames = trace.suggested.map((frame) => button(`Frame ${frame}`, () => player.go(frame)));
    fill(this.#doubts, ...(frames.length ? [h("h3", "", "Worth a look"), h("div", "row even", ...frames)] : []));
  }

  update() {
    const { editor } = this;
    const { markedFruit, changedFrom, key } = editor.video;
    const followed = followedOf(editor.video);
    const running = jobs.busy && jobs.status.task?.kind === "follow" && jobs.status.task.videos.includes(key);
    const current = followed?.finished && changedFrom === null;
    /** @param {string} title @param {string} text */
    const say = (title, text) => fill(this.#words, h("h2", "", title), h("p", "", text));
    if (running) say("Following…", "Masks appear as they come. You can leave this page: the work goes on.");
    else if (!markedFruit)
      say(
        "Follow fruit",
        "Mark the fruit that you want to follow: click them here, on the first frame where they show.",
      );
    else if (!followed)
      say(`Follow ${counted(markedFruit, "fruit")}`, "Each is followed from its mark to the end of the video.");
    else if (current)
      say(
        `${counted(followed.objects ?? 0, "fruit")} followed`,
        "Orange bars in the timeline show where the tracker was unsure. To correct a fruit, mend its outline on that frame.",
      );
    else if (changedFrom === null) say("Not finished", "Following goes on from where it stopped.");
    else say("The marks have changed", `The frames before frame ${changedFrom} stay as they are.`);
    const start = () => {
      this.#autoFrame = editor.player.index;
      return jobs.start({ kind: "follow", videos: [key], subject: editor.video.name });
    };
    const label =
      !followed || running
        ? "Follow"
        : changedFrom === null
          ? "Go on following"
          : `Follow again from frame ${changedFrom}`;
    fill(
      this.#next,
      current && !running
        ? button(
            "Play the result",
            () => editor.player.go(editor.video.markedFrames[0]).then(() => editor.player.toggle()),
            { className: "primary" },
          )
        : button(label, start, { className: "primary", disabled: jobs.busy || !markedFruit }),
    );
  }

  async #progress() {
    const { editor } = this;
    const { task, video, step, done } = jobs.status;
    if (task?.kind !== "follow" || video !== editor.video.key || step || !done || Date.now() < this.#nextTraceAt)
      return;
    this.#nextTraceAt = Date.now() + editor.video.frames / 10;
    await editor.loadTrace();
    const latest = editor.trace.doubts.findLastIndex((doubt) => doubt !== null);
    if (this.#autoFrame !== editor.player.index || latest < 0) return editor.player.refresh();
    this.#autoFrame = latest;
    await editor.player.seek(latest);
  }

  #nextDoubt() {
    const { player, trace } = this.editor;
    const frames = trace.suggested.toSorted((a, b) => a - b);
    if (frames.length) player.go(frames.find((frame) => frame > player.index) ?? frames[0]);
  }
}

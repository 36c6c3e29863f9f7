// One video's screen: the picture, the timeline, and a panel for each step of the work.

import { countsOf, followedOf, get } from "./api.js";
import { CountStep } from "./count.js";
import { fill, h, icon, iconButton } from "./dom.js";
import { jobs } from "./jobs.js";
import { keyName, showShortcuts } from "./keys.js";
import { FollowStep, MarkStep } from "./mark.js";
import { MarkTools } from "./marktools.js";
import { Player } from "./player.js";
import { ReviewStep } from "./review.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";
import { WatchStep } from "./watch.js";

/** @import {Library, Trace, Video} from "./api.js" */
/** @import {Keys} from "./keys.js" */
/**
 * @typedef {object} Step
 * @property {HTMLElement} panel
 * @property {string} layer The masks that it shows.
 * @property {() => unknown} update Called when the video's marks, results or job have changed.
 * @property {MarkTools} [tools]
 * @property {Keys} [keys]
 * @property {boolean} [outlines] Whether a click may ask for an outline.
 * @property {() => void} [frameShown]
 */

const STEPS = { watch: WatchStep, mark: MarkStep, follow: FollowStep, count: CountStep, review: ReviewStep };
/** @typedef {keyof typeof STEPS} StepName */

export class Editor {
  /** @type {Step | null} */
  step = null;
  /** @type {Trace} */
  trace = { doubts: [], suggested: [] };
  #name = "";
  #tabs = h("nav", { className: "steps", ariaLabel: "Steps" });
  #side = h("div", "side");
  #toolbar = h("div", "toolbar");

  /** @param {Video} video @param {Library} library @param {AbortSignal} signal Aborted when the screen closes. */
  constructor(video, library, signal) {
    this.video = video;
    this.library = library;
    this.signal = signal;
    this.player = new Player(video);
    this.stage = new Stage(this.player);
    this.timeline = new Timeline(this.player);
    this.tools = new MarkTools(this);
    const back = h("a", { className: "back", href: "#/", title: "All videos" }, icon("back"), h("h1", "", video.name));
    const header = h(
      "header",
      "top",
      back,
      this.#tabs,
      h("div", "row", iconButton("keys", "Shortcuts", "?", showShortcuts)),
    );
    this.element = h("main", "editor", header, this.#toolbar, this.stage.element, this.timeline.element, this.#side);
    this.player.addEventListener("frame", () => this.step?.frameShown?.());
    jobs.addEventListener("state", () => this.#jobChanged(), { signal });
    addEventListener("keydown", (event) => this.#key(event), { signal });
    addEventListener("focus", () => this.reload(), { signal }); // Another tab or a command may have been at work.
    signal.addEventListener("abort", () => this.player.close());
  }

  /** Without a name, the step that the work has reached. @param {string} [name] */
  show(name) {
    const { video, stage } = this;
    const reached = countsOf(video).length
      ? "review"
      : followedOf(video)
        ? "follow"
        : video.results.length
          ? "watch"
          : "mark";
    if (this.#name === "review") stage.zoomBy(0); // It zoomed in by itself.
    this.#name = name && Object.hasOwn(STEPS, name) ? name : reached;
    Object.assign(stage, { drag: "pan", onGesture: () => {} });
    this.timeline.span = null;
    this.step = new STEPS[/** @type {StepName} */ (this.#name)](this);
    this.step.tools?.attach();
    this.element.dataset.step = this.#name;
    const tabs = Object.keys(STEPS).map((step) => {
      const link = { href: `#/${video.key}/${step}`, ariaCurrent: step === this.#name ? "step" : null };
      return h("a", link, step[0].toUpperCase() + step.slice(1));
    });
    fill(this.#tabs, ...tabs);
    fill(this.#side, this.step.panel);
    fill(this.#toolbar, this.step.tools?.element);
    return this.redraw();
  }

  /** @param {StepName} name */
  go(name) {
    location.hash = `#/${this.video.key}/${name}`;
  }

  /** Take in the marks and results as they now are on disk. */
  async reload() {
    this.library = await get("library");
    this.video = await get(`videos/${this.video.key}`);
    await this.redraw();
  }

  async redraw() {
    await this.step?.update();
    this.player.layer = this.step?.layer ?? "none";
    await Promise.all([this.player.refresh(), this.loadTrace()]);
  }

  async loadTrace() {
    const { layer } = this.player;
    const traced = layer !== "none" && this.#name !== "review";
    this.trace = traced ? await get(`videos/${this.video.key}/timeline/${layer}`) : { doubts: [], suggested: [] };
    if (layer !== this.player.layer) return;
    this.timeline.doubts = this.trace.doubts;
    this.timeline.marked = layer === "marks" ? this.video.markedFrames : [];
    this.timeline.draw();
    this.step?.frameShown?.();
  }

  async #jobChanged() {
    const { state, task } = jobs.status;
    await this.reload();
    const counted = state === "done" && task?.kind === "count" && task.videos.includes(this.video.key);
    if (counted && this.#name === "count" && !this.signal.aborted && countsOf(this.video).length) this.go("review");
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const { player, stage } = this;
    /** @type {Keys} */
    const keys = {
      " ": () => player.toggle(),
      ArrowLeft: () => player.go(player.index - 1),
      ArrowRight: () => player.go(player.index + 1),
      "Shift+ArrowLeft": () => player.go(player.index - 10),
      "Shift+ArrowRight": () => player.go(player.index + 10),
      Home: () => player.go(0),
      End: () => player.go(Infinity),
      "+": () => stage.zoomBy(1.5),
      "=": () => stage.zoomBy(1.5),
      "-": () => stage.zoomBy(1 / 1.5),
      0: () => stage.zoomBy(0),
      m: () => stage.toggleMasks(),
      "?": showShortcuts,
      ...Object.fromEntries(
        Object.keys(STEPS).map((name, at) => [at + 1, () => this.go(/** @type {StepName} */ (name))]),
      ),
      ...this.step?.tools?.keys,
      ...this.step?.keys,
    };
    const action = keys[keyName(event)];
    if (action) event.preventDefault();
    action?.();
  }
}

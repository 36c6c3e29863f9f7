// The picture: zooming and panning, and turning the pointer's moves into clicks, boxes and strokes.

import { clamp, h, iconButton } from "./dom.js";
import { drawLayer, strokeWithHalo } from "./shapes.js";

/** @import {Box, Point} from "./api.js" */
/** @import {Player} from "./player.js" */
/** @typedef {"pan" | "box" | "stroke"} Drag */
/** @typedef {{points: Point[], add: boolean, cut: boolean}} Gesture One point is a click, and two a box or a stroke. */

const MAX_ZOOM = 24;
/** Screen pixels that the pointer may move before a click becomes a drag. */
const DRAG_THRESHOLD = 6;

/** Sends "view" when another part of the picture comes on screen. */
export class Stage extends EventTarget {
  /** What dragging does. @type {Drag} */
  drag = "pan";
  /** The brush's radius on screen. */
  brush = 12;
  /** @type {number | null} */
  selected = null;
  masks = true;
  /** @type {(gesture: Gesture) => void} */
  onGesture = () => {};
  canvas = h("canvas", { ariaLabel: "Frame", role: "img" });
  #hint = h("p", "hint");
  #eye = iconButton("eye", "Show masks", "M", () => this.toggleMasks());
  #zoom = 1;
  /** The point in the middle of the screen. @type {Point} */
  #centre;
  /** @type {Map<number, Point>} */
  #pointers = new Map();
  /** @type {{kind: Drag, points: Point[], moved: boolean} | null} */
  #dragging = null;
  /** @type {Point | null} */
  #hover = null;
  #queued = false;

  /** @param {Player} player */
  constructor(player) {
    super();
    this.player = player;
    this.#centre = [player.video.width / 2, player.video.height / 2];
    const zoom = [
      iconButton("minus", "Zoom out", "−", () => this.zoomBy(1 / 1.5)),
      iconButton("fit", "Fit", "0", () => this.zoomBy(0)),
      iconButton("plus", "Zoom in", "+", () => this.zoomBy(1.5)),
    ];
    this.element = h("div", "stage", this.canvas, this.#hint, h("div", "zoom", this.#eye, ...zoom));
    const { canvas } = this;
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.#release(event);
    canvas.onpointerleave = () => ((this.#hover = null), this.draw());
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002)), this.#place(event));
    };
    new ResizeObserver(() => this.#moved()).observe(canvas);
    player.addEventListener("frame", () => this.draw());
  }

  /** Screen pixels per video pixel. */
  get scale() {
    const { width, height } = this.player.video;
    return this.#zoom * Math.min(this.canvas.clientWidth / width, this.canvas.clientHeight / height) || 1;
  }

  /** The part of the video's plane that is on screen. @returns {Box} */
  get view() {
    const [[x, y], reach] = [this.#centre, 0.5 / this.scale];
    const [across, down] = [this.canvas.clientWidth * reach, this.canvas.clientHeight * reach];
    return [x - across, y - down, x + across, y + down];
  }

  /** @param {number} factor @param {Point} about This point stays where it is. */
  zoomBy(factor, about = this.#centre) {
    const before = this.#zoom;
    this.#zoom = clamp(before * factor, 1, MAX_ZOOM);
    const [[x, y], share] = [about, before / this.#zoom];
    this.#centre = [x + (this.#centre[0] - x) * share, y + (this.#centre[1] - y) * share];
    this.#moved();
  }

  /** Bring a box to the middle, large enough to judge. @param {Box} box */
  reveal([left, top, right, bottom]) {
    this.#zoom = clamp((70 * this.#zoom) / (this.scale * Math.max(right - left, bottom - top)), 1, 4);
    this.#centre = [(left + right) / 2, (top + bottom) / 2];
    this.#moved();
  }

  /** Show a hint, and fade it, since it covers part of the picture. @param {string} text */
  say(text) {
    if (text === this.#hint.textContent) return;
    this.#hint.textContent = text;
    this.#hint.animate({ opacity: [1, 1, 0], offset: [0, 0.93] }, { duration: 7000, fill: "forwards" });
  }

  toggleMasks() {
    this.masks = !this.masks;
    this.#eye.classList.toggle("off", !this.masks);
    this.draw();
  }

  draw() {
    if (this.#queued) return;
    this.#queued = true;
    requestAnimationFrame(() => ((this.#queued = false), this.#paint()));
  }

  #moved() {
    const [left, top, right, bottom] = this.view;
    /** @param {number} at @param {number} seen @param {number} whole */
    const keepInView = (at, seen, whole) => (seen >= whole ? whole / 2 : clamp(at, seen / 2, whole - seen / 2));
    const { width, height } = this.player.video;
    this.#centre = [
      keepInView(this.#centre[0], right - left, width),
      keepInView(this.#centre[1], bottom - top, height),
    ];
    this.draw();
    this.dispatchEvent(new Event("view"));
  }

  /** @param {MouseEvent} event @returns {Point} */
  #place(event) {
    const [frame, [left, top]] = [this.canvas.getBoundingClientRect(), this.view];
    return [left + (event.clientX - frame.left) / this.scale, top + (event.clientY - frame.top) / this.scale];
  }

  /** @param {PointerEvent} event */
  #press(event) {
    this.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, [event.clientX, event.clientY]);
    const panning = this.#pointers.size > 1 || event.button === 1;
    this.#dragging = { kind: panning ? "pan" : this.drag, points: [this.#place(event)], moved: panning };
    this.draw();
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const [dragging, before, place] = [this.#dragging, this.#pointers.get(event.pointerId), this.#place(event)];
    this.#hover = place;
    if (dragging && before) {
      const [start] = dragging.points;
      dragging.moved ||= Math.hypot(place[0] - start[0], place[1] - start[1]) * this.scale > DRAG_THRESHOLD;
      if (dragging.kind === "stroke") dragging.points.push(place);
      else if (dragging.kind === "box") dragging.points = [start, place];
      else if (dragging.moved) this.#pan(event, before);
    }
    if (dragging || this.drag === "stroke") this.draw();
  }

  /** Follow one finger, or two that may also pinch. @param {PointerEvent} event @param {Point} before */
  #pan(event, [x, y]) {
    const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
    this.#pointers.set(event.pointerId, [event.clientX, event.clientY]);
    const scale = this.scale * this.#pointers.size;
    this.#centre = [this.#centre[0] - (event.clientX - x) / scale, this.#centre[1] - (event.clientY - y) / scale];
    const spread = other
      ? Math.hypot(event.clientX - other[0], event.clientY - other[1]) / Math.hypot(x - other[0], y - other[1])
      : 1;
    this.zoomBy(spread || 1, this.#place(event));
  }

  /** @param {PointerEvent} event */
  #release(event) {
    const dragging = this.#dragging;
    this.#pointers.delete(event.pointerId);
    if (!dragging || this.#pointers.size) return;
    this.#dragging = null;
    this.draw();
    const { kind, moved, points } = dragging;
    const [[x, y], { width, height }] = [points[0], this.player.video];
    const missed = !moved && (x < 0 || y < 0 || x >= width || y >= height);
    if (event.type === "pointercancel" || missed || (kind === "pan" && moved)) return;
    const cut = event.altKey || event.button === 2;
    this.onGesture({ points: moved || kind === "stroke" ? points : [[x, y]], add: event.shiftKey, cut });
  }

  #paint() {
    const { canvas, scale, player } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) =>
      Math.round(side * devicePixelRatio),
    );
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d");
    if (!context || !player.shown) return;
    const [[left, top], deviceScale, unit] = [this.view, scale * devicePixelRatio, 1 / scale];
    context.reset();
    context.setTransform(deviceScale, 0, 0, deviceScale, -left * deviceScale, -top * deviceScale);
    context.imageSmoothingQuality = deviceScale < 0.5 ? "medium" : "low";
    context.drawImage(player.shown.picture, 0, 0, player.video.width, player.video.height);
    if (this.masks) drawLayer(context, player.shown.layer, unit, this.selected);
    const { kind, points = [], moved } = this.#dragging ?? {};
    const guide = new Path2D();
    if (kind === "box" && moved) guide.rect(...points[0], points[1][0] - points[0][0], points[1][1] - points[0][1]);
    if (this.drag === "stroke" && this.#hover) guide.arc(...this.#hover, this.brush * unit, 0, 2 * Math.PI);
    if (kind === "stroke") {
      Object.assign(context, {
        strokeStyle: "#fff7",
        lineWidth: 2 * this.brush * unit,
        lineCap: "round",
        lineJoin: "round",
      });
      context.stroke(new Path2D(`M${points[0]} ${points.join(" ")}`));
    }
    strokeWithHalo(context, guide, "#fff", 1.5 * unit);
    canvas.dataset.frame = String(player.shown.index);
    canvas.dataset.drag = this.drag;
  }
}

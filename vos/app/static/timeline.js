// The bar under the picture: play, step and scrub, over a strip that shows marks and the tracker's doubt.

import { clock, fill, h, icon, iconButton } from "./dom.js";

/** @import {Player} from "./player.js" */

const BAR = 3;
const UNSURE = 0.5;

export class Timeline {
  /** For each frame; null where it has no mask. @type {(number | null)[]} */
  doubts = [];
  /** @type {number[]} */
  marked = [];
  /** The first and last frame of the selected fruit. @type {[number, number] | null} */
  span = null;
  #strip = h("canvas");

  /** @param {Player} player */
  constructor(player) {
    this.player = player;
    const last = player.video.frames - 1;
    const slider = h("input", { type: "range", ariaLabel: "Frame", min: "0", max: String(last), value: "0" });
    slider.onpointerdown = () => player.playing && player.toggle();
    slider.oninput = () => player.seek(slider.valueAsNumber, true);
    slider.onchange = () => player.go(slider.valueAsNumber);
    const play = iconButton("play", "Play", "Space", () => player.toggle());
    const place = h("output");
    this.element = h(
      "div",
      "timeline",
      iconButton("back", "Previous frame", "←", () => player.go(player.index - 1)),
      play,
      iconButton("next", "Next frame", "→", () => player.go(player.index + 1)),
      h("div", "track", this.#strip, slider),
      place,
    );
    player.addEventListener("play", () => {
      fill(play, icon(player.playing ? "pause" : "play")).ariaLabel = player.playing ? "Pause" : "Play";
    });
    player.addEventListener("frame", () => {
      const { index = 0, layer } = player.shown ?? {};
      slider.valueAsNumber = player.index;
      fill(
        place,
        h("strong", "", `Frame ${index}`),
        `${clock(layer?.seconds ?? 0)} / ${clock((last + 1) / player.video.fps)}`,
      );
    });
    new ResizeObserver(() => this.draw()).observe(this.#strip);
  }

  draw() {
    const [strip, frames] = [this.#strip, this.player.video.frames];
    const [width, height] = [strip.clientWidth, strip.clientHeight];
    Object.assign(strip, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const context = strip.getContext("2d");
    if (!context) return;
    context.scale(devicePixelRatio, devicePixelRatio);
    /** @param {number} frame */
    const x = (frame) => 2 + (frame / Math.max(frames - 1, 1)) * (width - 4);
    /** @param {number} at */
    const frameAt = (at) => Math.round((at / width) * (frames - 1));
    if (this.span) {
      context.fillStyle = "#ffffff30";
      context.fillRect(x(this.span[0]) - 2, 0, x(this.span[1]) - x(this.span[0]) + 4, height);
    }
    // Each bar shows the worst of its frames, so that one bad frame in a long video stays in sight.
    for (let left = 0; left < width; left += BAR) {
      const doubts = this.doubts.slice(frameAt(left), frameAt(left + BAR) + 1).filter((doubt) => doubt !== null);
      if (!doubts.length) continue;
      const doubt = Math.max(...doubts);
      const tall = 3 + doubt * (height - 14);
      context.fillStyle = doubt < UNSURE ? "#4fae6b" : "#ff7a59";
      context.fillRect(left, height - tall, BAR - 1, tall);
    }
    context.fillStyle = "#ffa630";
    for (const frame of this.marked) context.fill(new Path2D(`M${x(frame) - 6} 0h12l-6 9z`));
  }
}

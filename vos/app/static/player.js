// Exact frames with their masks. The server decodes, so that the picture is the one that the masks were made on.

import { get, request } from "./api.js";
import { clamp, sleep } from "./dom.js";

/** @import {Layer, Video} from "./api.js" */

const CACHED_FRAMES = 12;
const [PREVIEW_SIDE, FULL_SIDE] = [1280, 8192];
/** The most frames that playing moves on at once, to keep up with the clock. */
const MAX_SKIP = 4;

/** Sends "frame" when another is shown, and "play" when playing starts or ends. */
export class Player extends EventTarget {
  /** @type {{index: number, picture: ImageBitmap, layer: Layer} | null} */
  shown = null;
  /** The frame that is shown or on its way. */
  index = 0;
  playing = false;
  layer = "none";
  #preview = false;
  #stride = 1;
  #stale = false;
  #playCount = 0;
  /** @type {Promise<void> | null} */
  #loading = null;
  /** @type {Map<string, Promise<ImageBitmap>>} */
  #pictures = new Map();

  /** @param {Video} video */
  constructor(video) {
    super();
    this.video = video;
  }

  /** Show a frame, smaller if `preview`. Of those asked for during a load, only the last is loaded. @param {number} index @param {boolean} preview */
  seek(index, preview = false) {
    const next = clamp(Math.round(index), 0, this.video.frames - 1);
    if (next !== this.index) this.#stride = next - this.index;
    this.index = next;
    this.#preview = preview && Math.max(this.video.width, this.video.height) > PREVIEW_SIDE;
    return this.refresh();
  }

  /** Pause on a frame. @param {number} index */
  go(index) {
    this.#setPlaying(false);
    return this.seek(index);
  }

  refresh() {
    this.#stale = true;
    return (this.#loading ??= this.#load().finally(() => (this.#loading = null)));
  }

  /** Play from here, or pause. @param {number} last */
  async toggle(last = this.video.frames - 1) {
    if (this.playing) return this.go(this.shown?.index ?? this.index);
    const play = ++this.#playCount;
    const stillPlaying = () => this.playing && play === this.#playCount;
    const period = 1000 / this.video.fps;
    this.#setPlaying(true);
    try {
      if (this.index >= last) await this.seek(0, true);
      for (let due = performance.now(); stillPlaying() && this.index < last;) {
        const frames = clamp(Math.floor((performance.now() - due) / period), 1, MAX_SKIP);
        due = Math.max(due + frames * period, performance.now() - period);
        await sleep(due - performance.now());
        if (stillPlaying()) await this.seek(Math.min(this.index + frames, last), true);
      }
    } finally {
      if (stillPlaying()) await this.go(this.index);
    }
  }

  close() {
    this.#setPlaying(false);
  }

  /** @param {boolean} playing */
  #setPlaying(playing) {
    this.playing = playing;
    this.dispatchEvent(new Event("play"));
  }

  async #load() {
    while (this.#stale) {
      this.#stale = false;
      const [index, key] = [this.index, this.layer];
      const layer = get(`videos/${this.video.key}/frames/${index}/layers/${key}`).catch((error) => {
        reportError(error); // The picture is still worth showing.
        return { seconds: index / this.video.fps, objects: [], background: [], version: "" };
      });
      const loaded = await Promise.all([this.#picture(index, this.#stride === -1), layer]);
      if (key !== this.layer) continue;
      this.shown = { index, picture: loaded[0], layer: loaded[1] };
      this.dispatchEvent(new Event("frame"));
    }
    // A fault in a frame ahead is reported when that frame is asked for.
    this.#prefetch().catch(() => {});
  }

  async #prefetch() {
    const [from, stride] = [this.index, this.#stride];
    if (this.playing)
      return void (await this.#picture(Math.min(from + Math.max(stride, 1), this.video.frames - 1), false));
    if (this.#preview) return;
    // After a jump the next move is unknown: wait to see if the user stays, then get ready for both ways.
    if (Math.abs(stride) > 1) await sleep(250);
    for (const offset of stride === -1 ? [-1, -2, -3, -4, -5, -6] : [1, 2, -1]) {
      if (this.index !== from || this.playing) return;
      if (from + offset >= 0 && from + offset < this.video.frames) await this.#picture(from + offset, offset < 0);
    }
  }

  /** @param {number} index @param {boolean} backward */
  #picture(index, backward) {
    const path = `videos/${this.video.key}/frames/${index}/picture?side=${this.#preview ? PREVIEW_SIDE : FULL_SIDE}`;
    const picture =
      this.#pictures.get(path) ??
      request(`${path}&backward=${backward}`).then(async (answer) => createImageBitmap(await answer.blob()));
    picture.catch(() => this.#pictures.delete(path));
    this.#pictures.delete(path);
    this.#pictures.set(path, picture);
    for (const [oldest, dropped] of [...this.#pictures].slice(0, -CACHED_FRAMES)) {
      this.#pictures.delete(oldest);
      dropped.then(
        (bitmap) => bitmap === this.shown?.picture || bitmap.close(),
        () => {},
      );
    }
    return picture;
  }
}

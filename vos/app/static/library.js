// The first screen: the folder's videos, and how far each has come.

import { countsOf, followedOf, get } from "./api.js";
import { button, clock, counted, fill, h, icon } from "./dom.js";
import { showReport } from "./report.js";

/** @import {Library, Listed, Video} from "./api.js" */

/** @param {Library} library @param {AbortSignal} signal Aborted when the screen closes. */
export function libraryScreen({ name, videos }, signal) {
  // A video is opened when its card comes into sight, and one at a time, so that the page stays quick.
  let queue = Promise.resolve();
  const cards = new Map(videos.map((video) => [/** @type {Element} */ (card(video)), video]));
  const watcher = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      const video = cards.get(target);
      watcher.unobserve(target);
      queue = queue.then(() => (video && !signal.aborted ? complete(target, video) : undefined));
    }
  });
  for (const element of cards.keys()) watcher.observe(element);
  signal.addEventListener("abort", () => watcher.disconnect());
  const counts = videos.flatMap((video) => countsOf(video).slice(0, 1));
  const folders = [...new Map(counts.map((count) => [count.key, count.name]))];
  const reports = folders.map(([key, folder]) =>
    button(folders.length > 1 ? `Report on ${folder}` : "Make the report", () => showReport(key), {
      className: "primary",
    }),
  );
  const total = counts.reduce((sum, { objects }) => sum + (objects ?? 0), 0);
  const summary = !videos.length
    ? "This folder has no videos. Copy some into it, and reload this page."
    : counts.length
      ? `${counted(total, "fruit")} counted in ${counts.length} of ${counted(videos.length, "video")}`
      : `${counted(videos.length, "video")}. Open one, and click a few fruit to begin.`;
  return h(
    "main",
    "library",
    h("header", "top", h("div", "brand", h("img", { src: "icon.svg", alt: "" }), "citrus-vos")),
    h(
      "div",
      "page",
      h("header", "", h("div", "", h("h1", "", name), h("p", "", summary)), h("div", "row", ...reports)),
      h("div", "videos", ...cards.keys()),
    ),
  );
}

/** @param {Listed} video */
const card = (video) =>
  h(
    "a",
    { className: "video", href: `#/${video.key}` },
    h("div", "picture"),
    h("div", "words", h("h2", "", video.path), h("p", "small", "Opening…")),
  );

/** @param {Element} element @param {Listed} listed */
async function complete(element, { key, path }) {
  const title = h("h2", { title: path }, path);
  try {
    /** @type {Video} */
    const video = await get(`videos/${key}`);
    const [[count], followed] = [countsOf(video), followedOf(video)];
    const states = [
      count && h("span", "tag strong", `${counted(count.objects ?? 0, "fruit")} counted`),
      followed?.finished && h("span", "tag", `${followed.objects} followed`),
      !followed?.finished && video.markedFruit > 0 && h("span", "tag", `${video.markedFruit} marked`),
    ].filter(Boolean);
    const picture = h("img", { src: `api/videos/${key}/thumbnail`, alt: "" });
    const plain = h("p", "small", video.results.length ? "Has results" : "Not started");
    fill(
      element,
      h("div", "picture", picture, h("time", "", clock(video.frames / video.fps))),
      h("div", "words", title, states.length ? h("div", "row", ...states) : plain),
    );
  } catch (error) {
    const words = h("p", "small", error instanceof Error ? error.message : "");
    element.replaceWith(
      h(
        "div",
        "video broken",
        h("div", "picture", icon("warning"), words),
        h("div", "words", title, h("p", "small", "Cannot be opened")),
      ),
    );
  }
}

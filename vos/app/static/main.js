// Chooses the screen from the address: #/ lists the videos, and #/VIDEO/STEP is one of them.

import { Refusal, get } from "./api.js";
import { fill, h, toast, toasts } from "./dom.js";
import { Editor } from "./editor.js";
import { jobs } from "./jobs.js";
import { libraryScreen } from "./library.js";

const screen = h("div", "screen");
let leaving = new AbortController();
/** @type {Editor | null} */
let editor = null;

async function route() {
  const [, key, step] = location.hash.split("/");
  if (editor && editor.video.key === key) return editor.show(step);
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  editor = null;
  const library = await get("library");
  const video = key && (await get(`videos/${encodeURIComponent(key)}`).catch(reportError));
  if (signal.aborted) return;
  document.title = `${video?.name ?? library.name} · citrus-vos`;
  if (video) {
    editor = new Editor(video, library, signal);
    fill(screen, editor.element);
    return editor.show(step);
  }
  history.replaceState(null, "", "#/");
  fill(screen, libraryScreen(library, signal));
  jobs.addEventListener("state", route, { signal });
}

/** @param {Event} event @param {unknown} error */
function showError(event, error) {
  if (error instanceof Refusal) event.preventDefault();
  if (error) toast(error instanceof Refusal ? error.message : `Something went wrong: ${error}`, "fault");
}

addEventListener("error", (event) => showError(event, event.error));
addEventListener("unhandledrejection", (event) => showError(event, event.reason));
addEventListener("hashchange", route);
document.body.append(screen, jobs.bar, toasts);
route();
jobs.watch();

// The server's one long job, and the bar that shows it on every screen.

import { get, post } from "./api.js";
import { button, counted, fill, h, iconButton, sleep } from "./dom.js";

/** @import {Job, Task} from "./api.js" */

/** Sends "progress" on each poll of a running job, and "state" when a job starts or ends. */
class Jobs extends EventTarget {
  /** @type {Job} */
  status = { state: "idle" };
  #words = h("div", "words");
  #meter = h("progress");
  #actions = h("div", "row");
  bar = h("aside", { className: "job", hidden: true, ariaLabel: "Job" }, this.#words, this.#meter, this.#actions);

  get busy() {
    return this.status.state === "running" || this.status.state === "stopping";
  }

  /** @param {Task} task */
  async start(task) {
    this.#setStatus(await post("job", task));
  }

  async stop() {
    this.#setStatus(await post("job/stop"));
  }

  async watch() {
    for (;;) {
      const before = this.status;
      const latest = await get("job").catch(() => null);
      if (latest && this.status === before) this.#setStatus(latest);
      // Poll every 0.4 s while a job runs, and every 2 s otherwise.
      for (let waited = 0; waited < 5 && !(waited && this.busy); waited++) await sleep(400);
    }
  }

  /** @param {Job} status */
  #setStatus(status) {
    const changed = status.state !== this.status.state || status.run !== this.status.run;
    this.status = status;
    this.#draw(changed);
    if (changed) this.dispatchEvent(new Event("state"));
    if (this.busy) this.dispatchEvent(new Event("progress"));
  }

  /** @param {boolean} changed */
  #draw(changed) {
    const { state, task, title, step, done, total, left, notes = [] } = this.status;
    this.bar.hidden = state === "idle" || (state === "done" && !notes.length);
    this.bar.dataset.state = state;
    this.#meter.hidden = !this.busy;
    if (total) this.#meter.value = (done ?? 0) / total;
    else this.#meter.removeAttribute("value");
    const doing = `${task?.kind === "follow" ? "Following" : "Counting"} ${task?.subject}`;
    if (this.busy) {
      const detail =
        state === "stopping" ? "Stopping…" : [step?.replace(/ \(.*/, ""), timeLeft(left)].filter(Boolean).join(": ");
      fill(this.#words, h("strong", "", title), h("span", "", detail));
    } else if (changed) {
      const heading =
        state === "done" ? "Done, but please note" : `${doing} ${state === "failed" ? "failed" : "was stopped"}`;
      const lines = state === "stopped" ? ["It can go on from where it was."] : notes;
      fill(this.#words, h("strong", "", heading), ...lines.map((line) => h("span", "", line)));
    }
    if (!changed) return;
    const canGoOn = task && (state === "stopped" || state === "failed");
    fill(
      this.#actions,
      canGoOn && button(state === "failed" ? "Try again" : "Go on", () => this.start(task), { className: "primary" }),
      this.busy ? button("Stop", () => this.stop()) : iconButton("close", "Dismiss", "", () => this.stop()),
    );
  }
}

/** @param {number | null | undefined} seconds */
function timeLeft(seconds) {
  if (seconds == null) return "";
  const rounded =
    seconds < 55 ? counted(5 * Math.ceil(seconds / 5 || 1), "second") : counted(Math.round(seconds / 60), "minute");
  return `about ${rounded} left`;
}

export const jobs = new Jobs();

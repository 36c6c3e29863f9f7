// The step that counts: from the marked examples or a saved model, in this video or all.

import { countsOf } from "./api.js";
import { button, counted, fill, h, showDialog } from "./dom.js";
import { jobs } from "./jobs.js";

/** @import {Editor} from "./editor.js" */

const EXAMPLES = "examples";

export class CountStep {
  layer = "marks";
  panel = h("div", "panel");
  #source = "";

  /** @param {Editor} editor */
  constructor(editor) {
    this.editor = editor;
    editor.stage.say("");
    editor.stage.selected = null;
  }

  update() {
    const { editor } = this;
    const { video, library } = editor;
    const [count] = countsOf(video);
    this.layer = count?.key ?? "marks";
    const sources = library.models.map((model) => ({ ...model, detail: "A saved model" }));
    if (video.markedFruit) {
      sources.unshift({
        key: EXAMPLES,
        hasFinds: false,
        name: `The ${counted(video.markedFruit, "fruit")} that you marked`,
        detail: "Learning them takes a few minutes",
      });
    }
    if (!sources.some(({ key }) => key === this.#source)) this.#source = sources[0]?.key ?? "";
    const choices = sources.map(({ key, name, detail, hasFinds }) => {
      const radio = h("input", {
        type: "radio",
        name: "source",
        checked: key === this.#source,
        onchange: () => (this.#source = key),
      });
      const show = () =>
        showDialog(`What ${name} took for fruit`, h("img", { src: `api/models/${key}/finds`, alt: "" })).classList.add(
          "wide",
        );
      const finds = hasFinds && button("See what it took for fruit", show, { className: "link" });
      return h("label", "choice", radio, h("span", "", h("strong", "", name), h("small", "", detail), finds));
    });
    /** @param {string[]} videos */
    const start = (videos) =>
      jobs.start({
        kind: "count",
        videos,
        subject: videos.length > 1 ? counted(videos.length, "video") : video.name,
        ...(this.#source === EXAMPLES ? { examples: video.key } : { model: this.#source }),
      });
    const all = library.videos.map(({ key }) => key);
    const disabled = jobs.busy;
    const replaces = sources.length > 0 && library.videos.some((one) => countsOf(one)[0]?.own);
    const words = sources.length
      ? "Every fruit is found, followed and counted once. You can leave this page: the work goes on."
      : "First show it what to look for: click about five fruit, large and small, in sun and in shade.";
    const again =
      "If it took leaves for fruit, click a few with the “Not fruit” tool under Mark, and count again. Your review edits are kept.";
    const actions = sources.length
      ? [
          button(count ? "Count this video again" : "Count this video", () => start([video.key]), {
            className: "primary",
            disabled,
          }),
          all.length > 1 && button(`Count all ${all.length} videos`, () => start(all), { disabled }),
        ]
      : [button("Mark some fruit", () => editor.go("mark"), { className: "primary" })];
    fill(
      this.panel,
      h(
        "div",
        "body",
        h("h2", "", "Count the fruit"),
        h("p", "", words),
        choices.length > 0 && h("section", "", h("h3", "", "Look for fruit like"), ...choices),
        count &&
          h(
            "div",
            "card",
            h("h3", "", `${counted(count.objects ?? 0, "fruit")} counted`),
            h("p", "small", again),
            button("Review them", () => editor.go("review")),
          ),
      ),
      h("footer", "", replaces && h("p", "small", "A new count replaces the earlier one."), ...actions),
    );
  }
}

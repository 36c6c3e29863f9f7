// The step that only looks: the video, with any of its results.

import { button, counted, fill, h } from "./dom.js";
import { shapeAt } from "./shapes.js";

/** @import {Result} from "./api.js" */
/** @import {Editor} from "./editor.js" */

/** @param {Result} result */
function describe({ command, finished, objects }) {
  if (!finished) return "not finished";
  return command === "segment"
    ? "masks of single frames"
    : `${counted(objects ?? 0, "fruit")} ${command === "run" ? "counted" : "followed"}`;
}

export class WatchStep {
  panel = h("div", "panel");

  /** @param {Editor} editor */
  constructor(editor) {
    this.editor = editor;
    const { stage, player, video } = editor;
    this.layer = video.results[0]?.key ?? "none";
    stage.say("");
    stage.selected = null;
    stage.onGesture = ({ points }) => {
      stage.selected = (player.shown && shapeAt(player.shown.layer, points[0])?.id) ?? null;
      stage.draw();
    };
  }

  update() {
    const { editor } = this;
    const { video } = editor;
    if (!video.results.some(({ key }) => key === this.layer)) this.layer = "none";
    /** @param {string} key @param {string} name @param {string} detail */
    const choice = (key, name, detail) => {
      const onchange = () => ((this.layer = key), editor.redraw());
      const radio = h("input", { type: "radio", name: "layer", checked: key === this.layer, onchange });
      return h("label", "choice", radio, h("span", "", h("strong", "", name), h("small", "", detail)));
    };
    const facts = `${video.width} × ${video.height} · ${counted(video.frames, "frame")} · ${+video.fps.toFixed(2)} a second`;
    const choices = video.results.map((result) => choice(result.key, result.name, describe(result)));
    const none = h(
      "p",
      "",
      "It has no results yet. Those made on the command line show here too, if they are in this folder.",
    );
    const results = choices.length
      ? h("section", "", h("h3", "", "Show"), ...choices, choice("none", "Only the video", ""))
      : none;
    fill(
      this.panel,
      h("div", "body", h("h2", "", video.path), h("p", "", facts), results),
      !choices.length &&
        h(
          "footer",
          "",
          button("Mark some fruit", () => editor.go("mark"), { className: "primary" }),
        ),
    );
  }
}

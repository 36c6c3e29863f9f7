// The dialog that makes the grower's report for one folder of counts.

import { get, post } from "./api.js";
import { button, counted, field, fill, h, showDialog } from "./dom.js";

/** @param {string} result The key of a folder of counts. */
export async function showReport(result) {
  /** @type {{videos: {name: string, seen: number, byHand: number | null}[], scale: number | null}} */
  const options = await get(`reports/${result}`);
  const rows = options.videos.map(({ name, seen, byHand }) => {
    const input = h("input", {
      type: "number",
      min: "0",
      value: `${byHand ?? ""}`,
      ariaLabel: `Hand count of ${name}`,
    });
    return { name, seen, input };
  });
  const scale = h("input", { type: "number", min: "0.001", step: "any", value: `${options.scale ?? ""}` });
  const make = button("Make the report", () => {}, { type: "submit", className: "primary" });
  const footer = h("footer", "row", make);
  const table = h(
    "table",
    "",
    h("tr", "", h("th", "", "Video"), h("th", "", "Seen"), h("th", "", "Counted by hand")),
    ...rows.map(({ name, seen, input }) =>
      h("tr", "", h("td", "", name), h("td", "", counted(seen, "fruit")), h("td", "", input)),
    ),
  );
  const words =
    "Leaves hide some fruit. If you counted a few rows by hand, enter those, and the others are estimated. With a scale, diameters are in millimetres. Both are optional.";
  const form = h(
    "form",
    "",
    h("p", "", words),
    h("div", "scroll", table),
    field("Millimetres a pixel, at the fruit", scale),
    footer,
  );
  form.oninput = () => fill(footer, make);
  form.onsubmit = async (event) => {
    event.preventDefault();
    const given = rows.filter(({ input }) => input.value).map(({ name, input }) => [name, input.valueAsNumber]);
    make.disabled = true;
    try {
      await post(`reports/${result}`, {
        hand_counts: Object.fromEntries(given),
        mm_per_pixel: scale.value ? scale.valueAsNumber : 0,
      });
      const files = `api/reports/${result}/report`;
      fill(
        footer,
        h("a", { className: "button", href: `${files}.csv`, download: "" }, "Save the table"),
        h("a", { className: "button", href: `${files}.html`, download: "" }, "Save the page"),
        h("a", { className: "button primary", href: `${files}.html`, target: "_blank" }, "Open the report"),
      );
    } catch (error) {
      fill(footer, h("p", { className: "fault", role: "alert" }, error instanceof Error ? error.message : ""), make);
    } finally {
      make.disabled = false;
    }
  };
  showDialog("The grower’s report", form);
}

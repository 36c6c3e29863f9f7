// A scrolling grid of squares that builds only the rows in sight, so that thousands stay smooth.

import { fill, h } from "./dom.js";

const [MIN_SIDE, GAP] = [76, 6];

/** @template Item */
export class Grid {
  #cells = h("div", "cells");
  #height = h("div", "", this.#cells);
  element = h("div", { className: "grid", onscroll: () => this.#draw() }, this.#height);
  /** @type {Item[]} */
  #items = [];
  /** @type {Map<Item, HTMLElement>} */
  #built = new Map();

  /** @param {(item: Item) => HTMLElement} build */
  constructor(build) {
    this.build = build;
    new ResizeObserver(() => requestAnimationFrame(() => this.#draw())).observe(this.element);
  }

  /** @param {Item[]} items */
  show(items) {
    this.#items = items;
    this.#draw();
  }

  /** @param {(item: Item, cell: HTMLElement) => void} visit Called for those that are built. */
  each(visit) {
    for (const [item, cell] of this.#built) visit(item, cell);
  }

  /** Scroll no further than needed to show an item. @param {Item} item */
  reveal(item) {
    const { columns, pitch } = this.#layout();
    const [top, { scrollTop, clientHeight }] = [Math.floor(this.#items.indexOf(item) / columns) * pitch, this.element];
    this.element.scrollTop = Math.min(top, Math.max(scrollTop, top + pitch - clientHeight));
  }

  #layout() {
    const width = this.#height.clientWidth + GAP;
    const columns = Math.max(1, Math.floor(width / (MIN_SIDE + GAP)));
    return { columns, pitch: width / columns };
  }

  #draw() {
    const [{ columns, pitch }, { scrollTop, clientHeight }] = [this.#layout(), this.element];
    const first = Math.max(0, Math.floor(scrollTop / pitch) - 1);
    const items = this.#items.slice(first * columns, (Math.ceil((scrollTop + clientHeight) / pitch) + 1) * columns);
    this.#height.style.height = `${Math.ceil(this.#items.length / columns) * pitch}px`;
    Object.assign(this.#cells.style, {
      gap: `${GAP}px`,
      gridTemplateColumns: `repeat(${columns}, 1fr)`,
      translate: `0 ${first * pitch}px`,
    });
    if (items.length === this.#built.size && items.every((item) => this.#built.has(item))) return;
    this.#built = new Map(items.map((item) => [item, this.#built.get(item) ?? this.build(item)]));
    fill(this.#cells, ...this.#built.values());
  }
}

// Masks as paths on a canvas.

/** @import {Layer, Point, Shape} from "./api.js" */

/** @type {WeakMap<Shape, Path2D>} */
const paths = new WeakMap();
const tester = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/** Neighbouring ids get far-apart hues, and none gets the green of leaves. @param {number} id */
export const colourOf = (id) => `hsl(${(165 + ((id * 0.618034) % 1) * 260) % 360} 100% 66%)`;

/** @param {Shape} shape */
function pathOf(shape) {
  let path = paths.get(shape);
  if (!path) {
    const [left, top, right, bottom] = shape.box;
    path = new Path2D();
    for (const ring of shape.rings) addRing(path, ring);
    if (!shape.rings.length) path.rect(left, top, right - left, bottom - top);
    paths.set(shape, path);
  }
  return path;
}

/** Corners are cut by half a pixel, so that a slope shows as a line and not as stairs. @param {Path2D} path @param {number[]} ring */
function addRing(path, ring) {
  for (let at = 0; at < ring.length; at += 2) {
    const [x, y, nextX, nextY] = [ring[at], ring[at + 1], ring[(at + 2) % ring.length], ring[(at + 3) % ring.length]];
    const [across, down] = [Math.sign(nextX - x) / 2, Math.sign(nextY - y) / 2];
    path[at ? "lineTo" : "moveTo"](x + across, y + down);
    path.lineTo(nextX - across, nextY - down);
  }
  path.closePath();
}

/** @param {Layer} layer @param {Point} point */
export const shapeAt = (layer, [x, y]) =>
  layer.objects.findLast((shape) => tester.isPointInPath(pathOf(shape), x, y, "evenodd"));

/**
 * @param {CanvasRenderingContext2D} pen Set to the video's pixels.
 * @param {Layer} layer
 * @param {number} unit A screen pixel, in the video's.
 * @param {number | null} selected
 */
export function drawLayer(pen, layer, unit, selected) {
  pen.lineJoin = pen.lineCap = "round";
  for (const shape of layer.objects) {
    const path = pathOf(shape);
    pen.fillStyle = pen.strokeStyle = colourOf(shape.id);
    pen.globalAlpha = shape.marked ? 0.36 : 0.16;
    pen.fill(path, "evenodd");
    pen.globalAlpha = 1;
    pen.lineWidth = 1.6 * unit;
    pen.stroke(path);
  }
  const chosen = layer.objects.find((shape) => shape.id === selected);
  if (chosen) strokeClearly(pen, pathOf(chosen), "#fff", 2.4 * unit);
  for (const [x, y] of layer.background) {
    const arm = 6 * unit;
    const cross = new Path2D(
      `M${x - arm} ${y - arm}L${x + arm} ${y + arm}M${x + arm} ${y - arm}L${x - arm} ${y + arm}`,
    );
    strokeClearly(pen, cross, "#ff6b6b", 2.5 * unit);
  }
  pen.save();
  pen.scale(unit, unit);
  pen.font = "600 11px Inter, system-ui, sans-serif";
  pen.textAlign = "center";
  for (const shape of layer.objects) {
    const [left, top, right] = shape.box.map((edge) => edge / unit);
    if (right - left < 14 && shape !== chosen) continue;
    const [x, y, width] = [(left + right) / 2, Math.max(top - 17, 0), 9 + 7 * String(shape.id).length];
    pen.fillStyle = shape === chosen ? "#fff" : "#000a";
    pen.beginPath();
    pen.roundRect(x - width / 2, y, width, 15, 5);
    pen.fill();
    pen.fillStyle = shape === chosen ? "#000" : "#fff";
    pen.fillText(String(shape.id), x, y + 11.5);
  }
  pen.restore();
}

/** A line that shows on any picture. @param {CanvasRenderingContext2D} pen @param {Path2D} path @param {string} colour @param {number} width */
export function strokeClearly(pen, path, colour, width) {
  Object.assign(pen, { strokeStyle: "#0009", lineWidth: 2 * width }).stroke(path);
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke(path);
}

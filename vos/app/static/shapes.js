// Masks as paths on a canvas.

/** @import {Layer, Point, Shape} from "./api.js" */

/** @type {WeakMap<Shape, Path2D>} */
const paths = new WeakMap();
const hitTest = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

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
  layer.objects.findLast((shape) => hitTest.isPointInPath(pathOf(shape), x, y, "evenodd"));

/**
 * @param {CanvasRenderingContext2D} context Transformed to video pixels.
 * @param {Layer} layer
 * @param {number} unit One screen pixel, in video pixels.
 * @param {number | null} selected
 */
export function drawLayer(context, layer, unit, selected) {
  context.lineJoin = context.lineCap = "round";
  for (const shape of layer.objects) {
    const path = pathOf(shape);
    context.fillStyle = context.strokeStyle = colourOf(shape.id);
    context.globalAlpha = shape.marked ? 0.36 : 0.16;
    context.fill(path, "evenodd");
    context.globalAlpha = 1;
    context.lineWidth = 1.6 * unit;
    context.stroke(path);
  }
  const chosen = layer.objects.find((shape) => shape.id === selected);
  if (chosen) strokeWithHalo(context, pathOf(chosen), "#fff", 2.4 * unit);
  for (const [x, y] of layer.background) {
    const arm = 6 * unit;
    const cross = new Path2D(
      `M${x - arm} ${y - arm}L${x + arm} ${y + arm}M${x + arm} ${y - arm}L${x - arm} ${y + arm}`,
    );
    strokeWithHalo(context, cross, "#ff6b6b", 2.5 * unit);
  }
  context.save();
  context.scale(unit, unit);
  context.font = "600 11px Inter, system-ui, sans-serif";
  context.textAlign = "center";
  for (const shape of layer.objects) {
    const [left, top, right] = shape.box.map((edge) => edge / unit);
    if (right - left < 14 && shape !== chosen) continue;
    const [x, y, width] = [(left + right) / 2, Math.max(top - 17, 0), 9 + 7 * String(shape.id).length];
    context.fillStyle = shape === chosen ? "#fff" : "#000a";
    context.beginPath();
    context.roundRect(x - width / 2, y, width, 15, 5);
    context.fill();
    context.fillStyle = shape === chosen ? "#000" : "#fff";
    context.fillText(String(shape.id), x, y + 11.5);
  }
  context.restore();
}

/** A line with a dark edge, to show on any picture. @param {CanvasRenderingContext2D} context @param {Path2D} path @param {string} colour @param {number} width */
export function strokeWithHalo(context, path, colour, width) {
  Object.assign(context, { strokeStyle: "#0009", lineWidth: 2 * width }).stroke(path);
  Object.assign(context, { strokeStyle: colour, lineWidth: width }).stroke(path);
}

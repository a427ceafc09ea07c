// The strokes that the map and the charts share.

import { tone } from "./theme.js";

export function freshContext(canvas, width, height, readsPixels = true) {
  const ratio = Math.min(devicePixelRatio, 2);
  Object.assign(canvas, { width: Math.round(width * ratio), height: Math.round(height * ratio) });
  const context = canvas.getContext("2d", { willReadFrequently: readsPixels });
  context.scale(ratio, ratio);
  return Object.assign(context, { font: "10px system-ui, sans-serif", lineJoin: "round" });
}

export function trace(context, corners, closed = false) {
  context.beginPath();
  for (const [x, y] of corners) context.lineTo(x, y);
  if (closed) context.closePath();
}

export function circle(context, [x, y], radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

// A regular polygon, or with a smaller inner radius a star.
export function polygon(context, [x, y], corners, radius, { inner = radius, turn = 0 } = {}) {
  const cornerAt = (_, at) => {
    const [angle, reach] = [turn + (2 * Math.PI * at) / corners, at % 2 ? inner : radius];
    return [x + reach * Math.sin(angle), y - reach * Math.cos(angle)];
  };
  trace(context, Array.from({ length: corners }, cornerAt), true);
}

export function ink(context, fillStyle, strokeStyle = null, lineWidth = 1) {
  if (fillStyle) Object.assign(context, { fillStyle }).fill();
  if (strokeStyle) Object.assign(context, { strokeStyle, lineWidth }).stroke();
}

export function write(context, text, [x, y], fillStyle, textAlign = "center", textBaseline = "middle") {
  Object.assign(context, { fillStyle, textAlign, textBaseline }).fillText(text, x, y);
}

export function shortened(context, text, width) {
  let kept = text.length;
  const cut = () => (kept < text.length ? `${text.slice(0, kept)}…` : text);
  while (kept > 1 && context.measureText(cut()).width > width) kept--;
  return cut();
}

export function writeUpwards(context, text, [x, y], colour, align = "center") {
  context.save();
  context.translate(x, y);
  context.rotate(-Math.PI / 2);
  write(context, text, [0, 0], colour, align);
  context.restore();
}

// Labels from [pixel, text], "below" a level edge, or "left", "turned" or "inside" at an upright one.
// One that would touch the one before is left out.
export function writeTicks(context, ticks, edge, side, colour) {
  let taken = -Infinity;
  for (const [at, text] of ticks.toSorted((a, b) => a[0] - b[0])) {
    const half = ["below", "turned"].includes(side) ? context.measureText(text).width / 2 : 4.5;
    if (at - half < taken + 3) continue;
    taken = at + half;
    context.fillStyle = colour;
    context.fillRect(...(side === "below" ? [at - 0.5, edge, 1, 3] : [edge - 3, at - 0.5, 3, 1]));
    if (side === "below") write(context, text, [at, edge + 10], colour);
    else if (side === "left") write(context, text, [edge - 5, at], colour, "right");
    else if (side === "turned") writeUpwards(context, text, [edge - 9, at], colour);
    else {
      Object.assign(context, {
        strokeStyle: `${tone("paper")}b0`,
        lineWidth: 2.5,
        textAlign: "left",
        textBaseline: "middle",
      });
      context.strokeText(text, edge + 2, at);
      write(context, text, [edge + 2, at], colour, "left");
    }
  }
}

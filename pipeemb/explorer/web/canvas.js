// The strokes that the map and the charts share.

import { asNumber } from "./dom.js";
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

// Lines no wider than `width`, where the text's joints allow: HistGradientBoosting has two.
export function linesOf(context, text, width) {
  const lines = [];
  for (const word of text.split(/(?<=[a-z])(?=[A-Z])|(?<=[ _:/,]|\D\.)(?=[^_])/))
    lines.push(
      lines.length && context.measureText(lines.at(-1) + word).width <= width ? lines.pop() + word : word,
    );
  return lines;
}

export const widestOf = (context, texts) =>
  Math.max(0, ...texts.map((text) => context.measureText(text).width));

export const LINE = 10.5; // the height of a line of ticks

// Lines about a point, on a halo if they stand on marks. `turned` ones run upwards.
export function writeLines(context, lines, [x, y], colour, { align = "center", turned, halo } = {}) {
  context.save();
  context.translate(x, y);
  if (turned) context.rotate(-Math.PI / 2);
  Object.assign(context, {
    strokeStyle: `${tone("paper")}d0`,
    lineWidth: 3,
    textAlign: align,
    textBaseline: "middle",
  });
  lines.forEach((line, at) => {
    const place = [0, (at - (lines.length - 1) / 2) * LINE];
    if (halo) context.strokeText(line.trim(), ...place);
    write(context, line.trim(), place, colour, align);
  });
  context.restore();
}

// How to set ticks, as [pixel, text], along an edge that has `room` beside it, with no text cut short.
// They run `along` the edge or stand across it, outside if there is room. `depth` is the room that they take.
export function setTicks(context, ticks, room, isUpright, isLevel = false) {
  const sorted = ticks.toSorted((a, b) => a[0] - b[0]);
  const words = sorted.filter(([, text]) => asNumber(text) === null);
  const gap = Math.min(400, ...sorted.slice(1).map(([at], before) => at - sorted[before][0]));
  // With two `rows`, every other word stands further out.
  function set(along, width, { inside = false, rows = 1 } = {}) {
    const items = sorted.map(([at, text], number) => {
      const isWord = asNumber(text) === null;
      const lines = isWord ? linesOf(context, text, width) : [text];
      const size = [widestOf(context, lines), lines.length * LINE];
      return {
        at,
        lines,
        isWord,
        row: isWord ? number % rows : 0,
        long: size[along ? 0 : 1],
        deep: size[along ? 1 : 0],
      };
    });
    const depth = Math.max(0, ...items.map(({ deep, row }) => deep + row * LINE));
    const isClear = (item, at) =>
      !item.isWord || !items.slice(0, at).some((other) => other.isWord && touch(item, other, along));
    return {
      items,
      along,
      inside,
      isUpright,
      fits: depth <= room && items.every(isClear),
      depth: inside ? 0 : depth,
    };
  }
  if (isLevel) return set(false, Infinity);
  const running = [set(true, gap - 4), set(true, Infinity, { rows: 2 })];
  const across = [Infinity, Math.min(room, 64), room].map((width) => set(false, width));
  const chosen = (isUpright ? [...across, ...running] : [...running, ...across]).find(({ fits }) => fits);
  return chosen ?? (words.length ? set(false, Infinity, { inside: true }) : running[0]);
}

const touch = (one, other, along) =>
  one.row === other.row && Math.abs(one.at - other.at) < (one.long + other.long) / 2 + (along ? 4 : -1);

// Words come first, as a reader can tell a number that is left out from its neighbours.
export function writeTicks(context, { items, along, inside, isUpright, halo = inside }, edge, colour) {
  const taken = [];
  for (const item of items.toSorted((a, b) => b.isWord - a.isWord)) {
    const { at, lines, deep, row } = item;
    context.fillStyle = colour;
    context.fillRect(...(isUpright ? [edge - 3, at - 0.5, 3, 1] : [at - 0.5, edge, 1, 3]));
    if (taken.some((other) => touch(item, other, along))) continue;
    taken.push(item);
    const away = inside ? -2 : 5 + row * LINE + (along ? deep / 2 : 0);
    const look = { align: along ? "center" : inside ? "left" : "right", turned: along === isUpright, halo };
    writeLines(
      context,
      lines,
      isUpright ? [edge - away, at] : [at, edge + away],
      inside ? tone("ink") : colour,
      look,
    );
  }
}

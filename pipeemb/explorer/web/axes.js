// The axes of a region whose directions follow parameters.

import { extentOf } from "./camera.js";
import { shortened, write, writeTicks, writeUpwards } from "./canvas.js";
import { asNumber } from "./dom.js";
import { state } from "./state.js";
import { tone } from "./theme.js";

const GAP = 0.3; // between regions, as a share of their height
const [ROOM_FOR_NAMES, ROOM_FOR_TICKS] = [21, 34];
const ROOM_FOR_MIXTURES = 300; // a tick of an axis that mixes parameters has a value of each

const isWord = ([, text]) => asNumber(text) === null;

// With no room beside the region, numbers turn upright and words stand just inside it. Returns the room taken.
function paintUpright(context, ticks, left, room) {
  const widest = Math.max(0, ...ticks.map(([, text]) => context.measureText(text).width));
  const side = widest <= room ? "left" : ticks.every(isWord) ? "inside" : "turned";
  writeTicks(context, ticks, left, side, tone(side === "inside" ? "ink" : "faint"));
  return { left: widest + 4, inside: 0, turned: 12 }[side];
}

// A reader can guess a number that is left out, but not a word, so words are shortened to fit.
function fitted(context, ticks) {
  const gap = Math.min(...ticks.slice(1).map(([at], before) => Math.abs(at - ticks[before][0])));
  return ticks.every(isWord) && gap > 20
    ? ticks.map(([at, text]) => [at, shortened(context, text, gap - 3.1)])
    : ticks;
}

export function paintAxes(context, camera, { name, outline, axes: [across, up] }) {
  const [x, y] = extentOf(camera.along(outline));
  const room = state.layout.regions.length > 1 ? Math.min(64, GAP * y.length) : 64;
  const isInView = x.high > 80 && x.low < camera.width && y.high > 0 && y.low < camera.height - 60;
  if (!isInView || room < ROOM_FOR_NAMES) return;
  // Zoomed in, an axis keeps to the edge of the view.
  const [left, foot] = [Math.max(x.low, Math.min(room, 52)), Math.min(y.high, camera.height - 32)];
  const middle = [(left + Math.min(x.high, camera.width)) / 2, (Math.max(y.low, 0) + foot) / 2];
  const isCramped = ({ mixed }) => mixed && y.length < ROOM_FOR_MIXTURES;
  const ticksOf = (axis, way) =>
    room < ROOM_FOR_TICKS || isCramped(axis)
      ? []
      : axis.ticks.map(([at, text]) => [camera.at(at, at)[way], shortened(context, text, 140)]);
  const labelOf = (axis, length) => {
    const label = isCramped(axis) ? axis.label.replace(/^typical/, "mix of") : axis.label;
    return shortened(context, name ? label.replaceAll(`${name}:`, "") : label, 1.1 * length);
  };
  if (across) {
    writeTicks(context, fitted(context, ticksOf(across, 0)), foot, "below", tone("faint"));
    const down = room < ROOM_FOR_TICKS ? 6 : 21;
    write(context, labelOf(across, x.length), [middle[0], foot + down], tone("ink"));
  }
  if (up) {
    const taken = paintUpright(context, ticksOf(up, 1), left, room - 20);
    writeUpwards(context, labelOf(up, y.length), [left - taken - 9, middle[1]], tone("ink"));
  }
}

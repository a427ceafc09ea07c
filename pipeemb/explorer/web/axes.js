// The axes of a region whose directions follow parameters.

import { extentOf } from "./camera.js";
import { shortened, write, writeTicks, writeUpwards } from "./canvas.js";
import { state } from "./state.js";
import { tone } from "./theme.js";

const GAP = 0.3; // between regions, as a share of their height
const [ROOM_FOR_NAMES, ROOM_FOR_TICKS] = [21, 34];

// Values that have no room beside the region stand just inside it. Returns the room that they took.
function paintUpright(context, ticks, left, room) {
  const widest = Math.max(0, ...ticks.map(([, text]) => context.measureText(text).width));
  writeTicks(context, ticks, left, widest > room ? "inside" : "left", tone(widest > room ? "ink" : "faint"));
  return widest > room ? 0 : widest + 4;
}

export function paintAxes(context, camera, { outline, axes: [across, up] }) {
  const [x, y] = extentOf(camera.along(outline));
  const room = state.layout.regions.length > 1 ? Math.min(64, GAP * y.length) : 64;
  const isInView = x.high > 80 && x.low < camera.width && y.high > 0 && y.low < camera.height - 60;
  if (!isInView || room < ROOM_FOR_NAMES) return;
  // Zoomed in, an axis keeps to the edge of the view.
  const [left, foot] = [Math.max(x.low, Math.min(room, 52)), Math.min(y.high, camera.height - 32)];
  const middle = [(left + Math.min(x.high, camera.width)) / 2, (Math.max(y.low, 0) + foot) / 2];
  const ticksOf = ({ ticks }, axis) =>
    room < ROOM_FOR_TICKS
      ? []
      : ticks.map(([at, text]) => [camera.at(at, at)[axis], shortened(context, text, 90)]);
  if (across) {
    writeTicks(context, ticksOf(across, 0), foot, "below", tone("faint"));
    const down = room < ROOM_FOR_TICKS ? 6 : 21;
    write(context, shortened(context, across.label, 1.2 * x.length), [middle[0], foot + down], tone("ink"));
  }
  if (up) {
    const taken = paintUpright(context, ticksOf(up, 1), left, room - 20);
    writeUpwards(
      context,
      shortened(context, up.label, 1.2 * y.length),
      [left - taken - 9, middle[1]],
      tone("ink"),
    );
  }
}

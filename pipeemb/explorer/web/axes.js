// The axes of a region whose directions follow parameters.

import { axisRoom, extentOf } from "./camera.js";
import { ink, LINE, linesOf, setTicks, trace, widestOf, writeLines, writeTicks } from "./canvas.js";
import { asNumber } from "./dom.js";
import { tone } from "./theme.js";

const GAP = 0.4; // between regions, as a share of their height
const NAME_HEIGHT = 15; // of the region below
const ROOM_INSIDE = 110; // in a smaller region, words would hide the trials
const LEAST_HEIGHT = 56; // a smaller region has no room for axes until the reader zooms in

export function paintAxes(context, camera, { outline, axes }) {
  const [x, y] = extentOf(camera.along(outline));
  const isInView = x.high > 80 && x.low < camera.width && y.high > 0 && y.low < camera.height - 60;
  if (!isInView || y.length < LEAST_HEIGHT) return;
  const between = Math.min(70, GAP * y.length);
  const [beside, below] = camera.layout.regions[1]
    ? [between, between - NAME_HEIGHT]
    : axisRoom(camera.layout);
  // Zoomed in, an axis keeps to the edge of the view.
  const edges = [
    Math.min(y.high, camera.height - Math.min(below, 32)),
    Math.max(x.low, Math.min(beside, 40)),
  ];
  const middles = [(edges[1] + Math.min(x.high, camera.width)) / 2, (Math.max(y.low, 0) + edges[0]) / 2];
  axes.forEach((axis, way) => {
    if (!axis) return;
    const room = way ? Math.min(beside, edges[1]) : Math.min(below, camera.height - edges[0]);
    const title = linesOf(context, axis.label, 1.05 * [x, y][way].length);
    const placed = axis.ticks.map(([at, text]) => [camera.at(at, at)[way], text]);
    placed.forEach(([at, text], tick) => {
      const [next, word] = placed[tick + 1] ?? [at, "0"];
      if (asNumber(text) !== null || asNumber(word) !== null) return;
      const ends = [[y, x][way].low, [y, x][way].high];
      trace(
        context,
        ends.map((end) => (way ? [end, (at + next) / 2] : [(at + next) / 2, end])),
      );
      ink(context, null, tone("paper"), 3); // a gap between two choices
    });
    const spare = room - title.length * LINE - 6;
    const ticks = setTicks(context, spare >= LINE - 1 ? placed : [], spare + 1, way === 1);
    if (!ticks.inside || y.length >= ROOM_INSIDE) writeTicks(context, ticks, edges[way], tone("faint"));
    const away = (ticks.depth ? ticks.depth + 7 : 3) + (title.length * LINE) / 2;
    const place = way ? [edges[1] - away, middles[1]] : [middles[0], edges[0] + away];
    if (widestOf(context, title) <= 1.3 * [x, y][way].length)
      writeLines(context, title, place, tone("ink"), { turned: way === 1, halo: true });
  });
}

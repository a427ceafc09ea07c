// The path of each run's best pipeline. Where strategies share a stretch or an end, they lie side by side.

import { ink, polygon, trace } from "./canvas.js";
import { categoryColour } from "./colours.js";
import { state } from "./state.js";
import { tone } from "./theme.js";
import { pathUntil, runs } from "./trials.js";
import { data } from "./unpack.js";

// Gives each of the items its lane, counted from the middle, among the strategies that share its key.
function inLanes(items, keyOf) {
  return [...Map.groupBy(items, keyOf).values()].flatMap((sharing) => {
    const strategies = [...new Set(sharing.map(({ strategy }) => strategy))];
    return sharing.map((item) => {
      const order = strategies.indexOf(item.strategy);
      return {
        ...item,
        order,
        lane: order - (strategies.length - 1) / 2,
        colour: categoryColour(item.strategy),
      };
    });
  });
}

function paintLegs(context, camera, journeys, weight) {
  const legs = journeys.flatMap(({ strategy, line }) =>
    line.slice(1).map(({ point }, at) => ({ strategy, from: line[at].point, to: point })),
  );
  const drawn = inLanes(legs, ({ from, to }) => [from, to].sort().join()).map(
    ({ from, to, lane, colour }) => {
      const [[x, y], end] = [camera.of(from), camera.of(to)];
      const length = Math.hypot(end[0] - x, end[1] - y) || 1;
      const [right, down] = [(end[0] - x) / length, (end[1] - y) / length];
      const shift = lane * 3.2 * weight * Math.sign(to - from);
      const at = (along, aside = 0) => [
        x + along * right - (aside + shift) * down,
        y + along * down + (aside + shift) * right,
      ];
      return { at, length, colour, tip: 0.55 * length + lane * 14 * weight };
    },
  );
  for (const { at, length } of drawn) {
    trace(context, [at(0), at(length)]);
    ink(context, null, `${tone("paper")}b0`, 4 * weight);
  }
  for (const { at, length, colour, tip } of drawn) {
    trace(context, [at(0), at(length)]);
    ink(context, null, colour, 1.8 * weight);
    const size = 6 * weight;
    if (length < 4.5 * size) continue;
    trace(context, [
      at(tip + size),
      at(tip - 0.8 * size, 0.7 * size),
      at(tip - 0.3 * size),
      at(tip - 0.8 * size, -0.7 * size),
    ]);
    ink(context, colour);
  }
}

function paintEnds(context, camera, journeys, weight) {
  const endsAt = (at) =>
    inLanes(
      journeys.map(({ strategy, path, line }) => ({
        strategy,
        ...(at ? path.at(at) : (line[0] ?? path[0])),
      })),
      ({ point }) => point,
    );
  for (const { point, order, colour } of endsAt(0)) {
    polygon(context, camera.of(point), 4, (9 + 3.5 * order) * weight, { turn: Math.PI / 4 });
    ink(context, null, colour, 1.8 * weight);
  }
  for (const { point, loss, front, lane, colour } of endsAt(-1)) {
    for (const member of front.slice(0, -1)) {
      polygon(context, camera.of(member), 4, 8.5 * weight);
      ink(context, null, colour, 1.5);
    }
    const [x, y] = camera.of(point);
    polygon(context, [x + 11 * lane * weight, y], 10, 11.5 * weight, { inner: 4.8 * weight });
    if (loss !== null) ink(context, colour, tone("ink"), 0.8);
  }
}

// The star is at the best so far. The line that leads to the last is its ancestry, where parents were logged.
function journeyOf(run) {
  const [path, ancestry] = [pathUntil(run, state.time), data.descent?.ancestries[run]];
  return { path, line: ancestry?.length ? ancestry.filter(({ step }) => step <= state.time) : path };
}

export function paintPaths(context, camera, shown) {
  const journeys = shown
    .map((run) => ({ strategy: runs[run].strategy, ...journeyOf(run) }))
    .filter(({ path }) => path.length);
  const weight = shown.length > 6 || camera.width < 300 ? 0.65 : 1;
  paintLegs(context, camera, journeys, weight);
  paintEnds(context, camera, journeys, weight);
}

// Drawing one panel, in three layers: the land, the searches on it, and what the pointer is doing.

import { CULLED, colouring, INK, runColour } from "./colours.js";
import { Dots } from "./dots.js";
import { points } from "./pipelines.js";
import { isInFocus, state } from "./state.js";
import { allVisits, keptIslands, keptShares, pathUntil, visits } from "./trials.js";
import { data } from "./unpack.js";

const FADED = "#e4e9ee";
const FOUND = "#3d7fc0";
const MOST_OUTLINED = 2500;
export const FAILURES = ["crashed", "timeout", "memout"];

// Drawn in the order of listing, the last value of every parameter would hide the others.
const scattered = Uint32Array.from({ length: points.land }, (_, at) => (at * 1000003) % points.land);
const worstFirst = [...allVisits].sort((a, b) => (visits.rank[b] ?? 2) - (visits.rank[a] ?? 2));

function trace(context, corners) {
  context.beginPath();
  for (const [x, y] of corners) context.lineTo(x, y);
}

function circle(context, [x, y], radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

function ink(context, fill, stroke, lineWidth) {
  Object.assign(context, {
    fillStyle: fill ?? "#fff",
    strokeStyle: stroke ?? "#fff",
    lineWidth,
    lineJoin: "round",
  });
  if (fill) context.fill();
  if (stroke) context.stroke();
}

export function paintLand(context, camera, shown) {
  context.fillStyle = "#fff";
  context.fillRect(0, 0, camera.width, camera.height);
  const open = keptIslands(shown);
  for (const { name, outline } of data.regions) {
    const kept = data.islands.some(({ region }, island) => region === name && open[island]);
    trace(
      context,
      outline.map(([x, y]) => camera.at(x, y)),
    );
    context.closePath();
    context.setLineDash(kept ? [] : [4, 3]);
    ink(context, kept ? "#eef5fc" : "#efefef", kept ? "#86abd0" : "#b5b5b5", 1);
  }
  context.setLineDash([]);
  data.islands.forEach(({ name, x, y, radius }, island) => {
    circle(context, camera.at(x, y), radius * camera.scale);
    if (name) ink(context, open[island] ? "#fff" : "#efefef", open[island] ? "#cfe0f1" : "#dadada", 0.8);
  });
  paintPipelines(context, camera, keptShares(shown));
}

function paintPipelines(context, camera, keptShare) {
  const radius = Math.min(4, Math.max(0.75, (0.9 * camera.scale) / Math.sqrt(points.land / 2)));
  const dots = new Dots(context, radius);
  const { land, key } = colouring(state.colour);
  const narrowed = state.matches || state.selected;
  const plain = key === "loss" || key === "run";
  if (narrowed)
    for (const point of scattered)
      if (!isInFocus(point)) dots.add(camera.xOf(point), camera.yOf(point), FADED);
  for (const point of scattered) {
    if (!isInFocus(point)) continue;
    const kept = keptShare(point);
    const colour = !kept ? (narrowed ? "#8d8d8d" : CULLED) : narrowed && plain ? FOUND : land(point, kept);
    dots.add(camera.xOf(point), camera.yOf(point), colour, 0.85);
  }
  dots.finish();
}

export function visitsSoFar(shown) {
  const on = new Set(shown);
  return worstFirst.filter((visit) => visits.step[visit] <= state.time && on.has(visits.run[visit]));
}

export function paintSearches(context, camera, shown) {
  const seen = visitsSoFar(shown).filter((visit) => camera.sees(visits.point[visit]));
  const radius = Math.min(4.5, Math.max(1.3, 110 / Math.sqrt(seen.length + 1)));
  const colourOf = colouring(state.colour).visit;
  const dots = seen.length > MOST_OUTLINED && new Dots(context, radius);
  for (const visit of seen) {
    const point = visits.point[visit];
    const opacity = isInFocus(point) ? 1 : 0.12;
    const failed = FAILURES.includes(visits.status[visit]);
    const colour = visits.loss[visit] !== null ? colourOf(visit) : failed ? INK : "#7b8794";
    if (dots) {
      dots.add(camera.xOf(point), camera.yOf(point), colour, opacity);
      continue;
    }
    context.globalAlpha = opacity;
    if (failed) cross(context, camera.of(point), 0.8 * radius);
    else circle(context, camera.of(point), radius);
    if (visits.loss[visit] === null) ink(context, null, colour, 1.3);
    else ink(context, colour, state.colour === "loss" || state.colour === "run" ? "#fff" : INK, 0.9);
  }
  if (dots) dots.finish();
  context.globalAlpha = 1;
  const weight = shown.length > 6 ? 0.6 : 1;
  for (const run of shown) paintPath(context, camera, run, weight);
  for (const run of shown) paintEnds(context, camera, run, weight);
}

function cross(context, [x, y], reach) {
  trace(context, [
    [x - reach, y - reach],
    [x + reach, y + reach],
    [x, y],
    [x + reach, y - reach],
    [x - reach, y + reach],
  ]);
}

function paintPath(context, camera, run, weight) {
  const stops = pathUntil(run, state.time).map(({ point }) => camera.of(point));
  trace(context, stops);
  ink(context, null, "#ffffffb0", 4 * weight);
  ink(context, null, runColour(run), 1.8 * weight);
  stops.slice(1).forEach(([x, y], at) => {
    const [right, down] = [x - stops[at][0], y - stops[at][1]];
    const size = (6 * weight) / Math.hypot(right, down);
    if (size > 0.22) return;
    const along = (forward, aside) => [
      x + (forward * size - 0.45) * right - aside * size * down,
      y + (forward * size - 0.45) * down + aside * size * right,
    ];
    trace(context, [along(1, 0), along(-0.8, 0.7), along(-0.3, 0), along(-0.8, -0.7)]);
    ink(context, runColour(run), null, 1);
  });
}

function paintEnds(context, camera, run, weight) {
  const path = pathUntil(run, state.time);
  if (!path.length) return;
  const ring = ([x, y], corners, radiusAt, turn) => {
    trace(
      context,
      Array.from({ length: corners }, (_, at) => {
        const angle = turn + (2 * Math.PI * at) / corners;
        return [x + weight * radiusAt(at) * Math.sin(angle), y - weight * radiusAt(at) * Math.cos(angle)];
      }),
    );
    context.closePath();
  };
  ring(camera.of(path[0].point), 4, () => 9, Math.PI / 4);
  ink(context, null, runColour(run), 1.8);
  const { point, loss, front } = path.at(-1);
  for (const member of front.slice(0, -1)) {
    ring(camera.of(member), 4, () => 8.5, 0);
    ink(context, null, runColour(run), 1.5);
  }
  ring(camera.of(point), 10, (at) => (at % 2 ? 4.8 : 11.5), 0);
  if (loss !== null) ink(context, runColour(run), "#fff", 1.2);
}

export function paintPointer(context, camera, lasso) {
  context.clearRect(0, 0, camera.width, camera.height);
  for (const [point, dash, width] of [
    [state.previous, [3, 3], 1.5],
    [state.picked, [], 2.2],
    [state.hovered, [], 1.2],
  ]) {
    if (point === null) continue;
    circle(context, camera.of(point), 9);
    ink(context, null, "#fff", width + 2.5);
    context.setLineDash(dash);
    ink(context, null, INK, width);
    context.setLineDash([]);
  }
  trace(context, lasso);
  context.closePath();
  ink(context, "#0072b21a", "#0072b2", 1.5);
}

// The ground of the map: its regions, the terrain, what was culled, and the untried samples.

import { paintAxes } from "./axes.js";
import { extentOf } from "./camera.js";
import { ink, trace } from "./canvas.js";
import { colouring, shadesOf } from "./colours.js";
import { channels, Dots } from "./dots.js";
import { samplesInView, selection } from "./selection.js";
import { state } from "./state.js";
import { tone } from "./theme.js";
import { bytesOf } from "./unpack.js";

const MOST_OPAQUE = 0.86;

// For each island, the share of these reaches that hold some of it. Without runs, nothing is culled.
export const keptIslands = (reaches) =>
  state.layout.islands.map(
    (_, island) =>
      reaches.filter((reach) => state.layout.reaches[reach].islands[island]).length / reaches.length ||
      Number(!reaches.length),
  );

export const isKept = (region, islands) =>
  state.layout.islands.some((island, at) => island.region === region.name && islands[at] > 0);

// Stretches a colour for each cell of the layout's grid, as [red, green, blue, opacity], over the map.
function paintCells(context, camera, colourAt) {
  const { columns, rows, box } = state.layout.grid;
  const image = new ImageData(columns, rows);
  for (let cell = 0; cell < columns * rows; cell++) image.data.set(colourAt(cell), 4 * cell);
  const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  canvas.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
  const [[left, top], [right, foot]] = [camera.at(box[0], box[3]), camera.at(box[1], box[2])];
  context.drawImage(canvas, left, top, right - left, foot - top);
}

function paintTerrain(context, camera) {
  const { terrain } = state.layout;
  const [ranks, sureness] = [terrain.ranks, terrain.sureness].map(bytesOf);
  const shades = shadesOf(tone("terrain"), 256);
  const [best, worst] = [terrain.levels[0], terrain.levels.at(-1)].map((rank) => 255 * rank);
  const ramp = shades.map(
    (_, rank) => shades[Math.round(255 * Math.min(1, Math.max(0, (rank - best) / (worst - best))))],
  );
  paintCells(context, camera, (cell) => [...ramp[ranks[cell]], MOST_OPAQUE * sureness[cell]]);
}

// Of each cell, the least and the most that any of the reaches keeps.
function keptCells(reaches) {
  const shares = reaches
    .map((reach) => state.layout.reaches[reach].shares)
    .map((each) => each && bytesOf(each));
  return (cell) => {
    let [least, most] = [255, 0];
    for (const each of shares)
      [least, most] = [Math.min(least, each?.[cell] ?? 255), Math.max(most, each?.[cell] ?? 255)];
    return [least / 255, most / 255];
  };
}

function paintKept(context, camera, reaches) {
  const [kept, [all, some, none]] = [
    keptCells(reaches),
    ["keptByAll", "keptBySome", "culled"].map(tone).map(channels),
  ];
  paintCells(context, camera, (cell) => {
    const [least, most] = kept(cell);
    return [...all.map((_, at) => least * all[at] + (most - least) * some[at] + (1 - most) * none[at]), 255];
  });
}

function paintVeil(context, camera, reaches) {
  const [kept, grey] = [keptCells(reaches), channels(tone("culled"))];
  const opacity = state.layout.thinVeil ? 0.62 : MOST_OPAQUE;
  paintCells(context, camera, (cell) => [...grey, 255 * opacity * (1 - kept(cell)[1])]);
}

function paintSamples(context, camera) {
  const [samples, { active, holdsSample }, colourOf] = [samplesInView(), selection(), colouring().sample];
  const area = extentOf(state.layout.islands.flatMap(({ outline }) => outline)).reduce(
    (a, b) => a * b.length,
    1,
  );
  const dots = new Dots(
    context,
    Math.min(3, Math.max(0.75, 0.2 * camera.scale * Math.sqrt(area / samples.length))),
  );
  for (const point of active ? samples : [])
    if (!holdsSample(point)) dots.add(camera.xOf(point), camera.yOf(point), tone("rule"));
  for (const point of selection().samples) dots.add(camera.xOf(point), camera.yOf(point), colourOf(point));
  dots.finish();
}

export function paintGround(context, camera, reaches) {
  const { regions, islands, terrain } = state.layout;
  const [kept, byKept] = [keptIslands(reaches), state.colour === "kept"];
  const shoreOf = (open) => tone(open ? "shore" : "culledShore");
  context.fillStyle = tone("paper");
  context.fillRect(0, 0, camera.width, camera.height);
  for (const region of regions) {
    trace(context, camera.along(region.outline), true);
    context.setLineDash(isKept(region, kept) ? [] : [4, 3]);
    ink(context, tone(isKept(region, kept) ? "region" : "culled"), shoreOf(isKept(region, kept)));
  }
  context.setLineDash([]);
  const land = new Path2D();
  islands.forEach(({ name, outline }, island) => {
    trace(context, camera.along(outline), true);
    if (name) ink(context, tone(kept[island] ? "island" : "culled"), shoreOf(kept[island]), 0.4);
    camera.along(outline).forEach(([x, y], at) => {
      land[at ? "lineTo" : "moveTo"](x, y);
    });
  });
  const onLand = (paint) => {
    context.save();
    context.clip(land);
    paint(context, camera, reaches);
    context.restore();
  };
  if (byKept) onLand(paintKept);
  else if (terrain && state.terrain) onLand(paintTerrain);
  if (state.samples) paintSamples(context, camera);
  if (!byKept && reaches.length && reaches.every((reach) => state.layout.reaches[reach].shares))
    onLand(paintVeil);
  for (const region of regions) if (region.axes.length) paintAxes(context, camera, region);
}

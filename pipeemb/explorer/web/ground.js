// The ground of the map: its regions, the terrain, what was culled, and the untried samples.

import { paintAxes } from "./axes.js";
import { extentOf } from "./camera.js";
import { ink, trace } from "./canvas.js";
import { shadesOf } from "./colours.js";
import { Dots } from "./dots.js";
import { samplesInView, selection } from "./selection.js";
import { state } from "./state.js";
import { tone } from "./theme.js";
import { bytesOf } from "./unpack.js";

const MOST_OPAQUE = 0.86;
const [NONE, FEW, MOST, ALL] = [0, 1, 2, 3]; // as analysis/kept.py has them

// For each island, whether any of these reaches holds some of it. Without runs, nothing is culled.
export const keptIslands = (layout, reaches, how = "kept") =>
  layout.islands.map(
    (_, island) => !reaches.length || reaches.some((reach) => layout.reaches[reach]?.[how][island] ?? true),
  );

export const isKept = (layout, region, islands) =>
  layout.islands.some((island, at) => island.region === region.name && islands[at]);

const blank = (width, height) =>
  Object.assign(document.createElement("canvas"), { width, height }).getContext("2d", {
    willReadFrequently: true,
  });

// Stretches a colour for each cell of the layout's grid, as [red, green, blue, opacity], over the map.
function paintCells(context, camera, colourAt) {
  const { columns, rows, box } = camera.layout.grid;
  const [image, cells] = [new ImageData(columns, rows), blank(columns, rows)];
  for (let cell = 0; cell < columns * rows; cell++) image.data.set(colourAt(cell), 4 * cell);
  cells.putImageData(image, 0, 0);
  const [[left, top], [right, foot]] = [camera.at(box[0], box[3]), camera.at(box[1], box[2])];
  context.drawImage(cells.canvas, left, top, right - left, foot - top);
}

function paintTerrain(context, camera) {
  const { terrain } = camera.layout;
  const [ranks, sureness] = [terrain.ranks, terrain.sureness].map(bytesOf);
  const shades = shadesOf(tone("terrain"), 256);
  const [best, worst] = [terrain.levels[0], terrain.levels.at(-1)].map((rank) => 255 * rank);
  const ramp = shades.map(
    (_, rank) => shades[Math.round(255 * Math.min(1, Math.max(0, (rank - best) / (worst - best))))],
  );
  paintCells(context, camera, (cell) => [...ramp[ranks[cell]], MOST_OPAQUE * sureness[cell]]);
}

// Fills the cells that `holds` with a colour or a pattern, and draws their `edge` if it is given a colour.
function fillCells(context, camera, holds, fillStyle, edge) {
  const { columns, rows } = camera.layout.grid;
  const inside = Uint8Array.from({ length: columns * rows }, (_, cell) => holds(cell));
  if (!inside.includes(1)) return;
  // Each cell is softened by its neighbours, but stays on its own side.
  const [beside, cover] = [(cell, by) => inside[cell + by] ?? inside[cell], new Float32Array(inside.length)];
  inside.forEach((own, cell) => {
    const [left, right] = [cell % columns ? -1 : 0, (cell + 1) % columns ? 1 : 0];
    cover[cell] =
      0.52 * own +
      0.12 * (beside(cell, left) + beside(cell, right) + beside(cell, -columns) + beside(cell, columns));
  });
  for (const [style, opacityOf] of [
    [fillStyle, Number],
    ...(edge ? [[edge, (share) => 3 * share * (1 - share)]] : []),
  ]) {
    const layer = blank(camera.width, camera.height);
    paintCells(layer, camera, (cell) => [0, 0, 0, 255 * opacityOf(cover[cell])]);
    Object.assign(layer, { globalCompositeOperation: "source-in", fillStyle: style });
    layer.fillRect(0, 0, camera.width, camera.height);
    context.drawImage(layer.canvas, 0, 0);
  }
}

function stripes(context, width) {
  const tile = blank(8, 8);
  for (const shift of [-8, 0, 8]) {
    trace(tile, [
      [shift - 4, 12],
      [shift + 12, -4],
    ]);
    ink(tile, null, tone("stripe"), width);
  }
  return context.createPattern(tile.canvas, "repeat");
}

// Of each cell, the least and the most that any of the reaches keeps.
// A user's ranges on a model's map reach their ground, but hold only some of its pipelines.
function keptCells({ grid, reaches: all, thinVeil }, reaches) {
  const [least, most] = [ALL, NONE].map((level) => new Uint8Array(grid.columns * grid.rows).fill(level));
  for (const reach of reaches) {
    const levels = all[reach] && bytesOf(all[reach].levels);
    for (let cell = 0; cell < least.length; cell++) {
      const level = Math.min(levels ? levels[cell] : ALL, thinVeil && state.colour === "kept" ? FEW : ALL);
      least[cell] = Math.min(least[cell], level);
      most[cell] = Math.max(most[cell], level);
    }
  }
  return { least, most };
}

// Ground is grey where no run shown could reach it. Under "kept and culled" it is green where all could.
function paintKept(context, camera, reaches) {
  const [{ least, most }, byKept] = [keptCells(camera.layout, reaches), state.colour === "kept"];
  const fill = (...how) => fillCells(context, camera, ...how);
  if (byKept) {
    fill((cell) => least[cell] !== NONE, tone("keptByAll"));
    fill((cell) => least[cell] === NONE, tone("keptBySome"));
  }
  const mixed = byKept ? least.map((level, cell) => level || most[cell]) : most;
  fill((cell) => mixed[cell] === FEW, stripes(context, byKept ? 1.6 : 2.8));
  fill((cell) => mixed[cell] === MOST, stripes(context, byKept ? 0.7 : 1));
  fill(
    (cell) => most[cell] === NONE,
    tone("culled") + (byKept ? "" : camera.layout.thinVeil ? "9e" : "e6"),
    camera.layout.terrain && `${tone("faint")}90`,
  );
}

function paintSamples(context, camera, colourOf) {
  const [samples, { active, holdsSample }] = [samplesInView(), selection()];
  const area = extentOf(camera.layout.islands.flatMap(({ outline }) => outline)).reduce(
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

export function paintGround(context, camera, reaches, colouring) {
  const { layout } = camera;
  const [open, byKept] = [keptIslands(layout, reaches, "open"), state.colour === "kept"];
  const shoreOf = (isOpen) => tone(isOpen ? "shore" : "culledShore");
  context.fillStyle = tone("paper");
  context.fillRect(0, 0, camera.width, camera.height);
  for (const region of layout.regions) {
    const isOpen = isKept(layout, region, open);
    trace(context, camera.along(region.outline), true);
    context.setLineDash(isOpen ? [] : [4, 3]);
    ink(context, tone(isOpen ? "region" : "culled"), shoreOf(isOpen));
  }
  context.setLineDash([]);
  layout.islands.forEach(({ name, outline }, island) => {
    trace(context, camera.along(outline), true);
    if (name) ink(context, tone(open[island] ? "island" : "culled"), shoreOf(open[island]), 0.4);
  });
  // A region that is one island has a rim round that, which must not look kept.
  const land = new Path2D();
  for (const { outline } of layout.islands.length > layout.regions.length ? layout.islands : layout.regions)
    camera.along(outline).forEach(([x, y], at) => {
      land[at ? "lineTo" : "moveTo"](x, y);
    });
  context.save();
  context.clip(land);
  if (layout.terrain && state.terrain && !byKept) paintTerrain(context, camera);
  const isCulled = reaches.length && reaches.every((reach) => layout.reaches[reach]);
  if (layout.grid && reaches.length && (byKept || isCulled)) paintKept(context, camera, reaches);
  context.restore();
  if (state.samples) paintSamples(context, camera, colouring.sample);
  for (const region of layout.regions) if (region.axes.length) paintAxes(context, camera, region);
}

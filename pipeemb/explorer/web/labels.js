// The names of regions, islands and parts. Each stands on its own ground, and kept ones are placed first.

import { encloses, extentOf } from "./camera.js";
import { linesOf } from "./canvas.js";
import { el } from "./dom.js";
import { isKept, keptIslands } from "./ground.js";
import { ofRuns } from "./selection.js";
import { allTrials, paths, trials } from "./trials.js";

const FEW_REGIONS = 8;
const MOST_AVOIDED = 600; // with more trials than this, no place for a name is free
const TIGHT_CLUSTER = 120 * 120; // in pixels; a name would hide it, so stands beside it
const LONGEST_NAME = 120;
const ruler = document.createElement("canvas").getContext("2d");
const overlaps = (a, b) => Math.abs(a.x - b.x) < a.half + b.half + 2 && Math.abs(a.y - b.y) < a.tall + b.tall;
const rimOf = ({ x, y, half, tall }) =>
  [-1, -0.5, 0, 0.5, 1].flatMap((along) => [-1, 1].map((down) => [x + along * half, y + down * 0.8 * tall]));
const gapTo = ({ x, y, half, tall }, spots) =>
  spots.reduce(
    (least, [a, b]) => Math.min(least, Math.max(Math.abs(a - x) - half, Math.abs(b - y) - tall)),
    Infinity,
  );

function typeset(name, style, size, width = 280) {
  const font = `${style} ${size}px/1.05 system-ui, sans-serif`;
  ruler.font = font;
  const text = name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name;
  const lines = linesOf(ruler, text, width);
  const half = Math.max(...lines.map((line) => ruler.measureText(line.trim()).width)) / 2;
  return { lines, font, half, tall: 0.54 * size * lines.length };
}

// Places just outside an outline: above it first, then below, then round its sides.
function placesAround(outline, form) {
  const [across] = extentOf(outline);
  return [0, 4, 1, 7, 3, 5, 2, 6].map((eighth) => {
    const [right, down] = [Math.sin((eighth * Math.PI) / 4), -Math.cos((eighth * Math.PI) / 4)];
    const [x, y] = outline.reduce((a, b) =>
      b[0] * right + b[1] * down > a[0] * right + a[1] * down ? b : a,
    );
    const beside = Math.round(right) ? x + Math.round(right) * (form.half + 3) : across.middle;
    return { ...form, x: beside, y: y + Math.round(down) * (form.tall + 2) };
  });
}

// Places whose middle lies inside what is in view of an outline, from its middle outwards.
function placesWithin(outline, form, camera) {
  const [across, down] = extentOf(outline);
  const [x, top, foot] = [
    (Math.max(across.low, 0) + Math.min(across.high, camera.width)) / 2,
    Math.max(down.low, 0),
    Math.min(down.high, camera.height),
  ];
  const inView = Math.min(camera.width - form.half - 1, Math.max(form.half + 1, x));
  return [0, -1, 1, -2, 2, -3, 3]
    .map((steps) => ({ ...form, x: inView, y: (top + foot) / 2 + (steps * (foot - top)) / 9 }))
    .filter((place) => encloses(outline, place.x, place.y));
}

export function labelsFor(camera, reaches, shown) {
  const shownTrials = ofRuns(allTrials, shown);
  const { layout } = camera;
  const [open, taken, labels] = [keptIslands(layout, reaches), [], []];
  const regions = layout.regions.map((region) => ({
    ...region,
    outline: camera.along(region.outline),
    kept: isKept(layout, region, open),
  }));
  const tried =
    shownTrials.length > MOST_AVOIDED ? [] : shownTrials.map((trial) => camera.of(trials.point[trial]));
  const stars = shown.flatMap((run) => paths[run].slice(-1)).map(({ point }) => camera.of(point));
  const under = (box, marks, half) =>
    marks.filter(([x, y]) => overlaps(box, { x, y, half, tall: half })).length;
  const hides = (box) => under(box, tried, 4) + 20 * under(box, stars, 7);
  const clearest = (places) => places.sort((a, b) => hides(a) - hides(b));
  const touches = (box, some) =>
    rimOf(box).some(([x, y]) => some.some(({ outline }) => encloses(outline, x, y)));
  const gap = (box, { outline }) => Math.min(...outline.map(([x, y]) => Math.hypot(x - box.x, y - box.y)));
  const isFree = (box) =>
    Math.abs(box.x - camera.width / 2) + box.half < camera.width / 2 &&
    Math.abs(box.y - camera.height / 2) + box.tall < camera.height / 2 &&
    !taken.some((other) => overlaps(box, other));

  function add(className, places) {
    const box = places.find(isFree);
    if (!box) return;
    taken.push(box);
    const lines = box.lines.flatMap((line, at) => (at ? [el("br"), line] : [line]));
    labels.push(el("span", { className }, lines));
    labels.at(-1).style.cssText = `left:${box.x}px;top:${box.y}px;font:${box.font}`;
  }

  function nameRegion(region) {
    const { title: name, outline, kept, axes } = region;
    const [{ length: width }, others] = [extentOf(outline)[0], regions.filter((other) => other !== region)];
    const sizes =
      width > 110 || regions.length <= FEW_REGIONS ? [width > 110 ? 13 : 11, 9] : kept ? [10, 9, 8] : [9];
    const places = sizes.flatMap((size) => {
      const around = placesAround(outline, typeset(name, 600, size));
      const isOwn = (box) =>
        !touches(box, regions) && others.every((other) => gap(box, other) > gap(box, region) + 4);
      const outside = axes.length
        ? around.slice(0, 1)
        : regions.length > FEW_REGIONS
          ? []
          : around.filter(isOwn);
      return [...outside, ...clearest(placesWithin(outline, typeset(name, 600, size, width), camera))];
    });
    // Over a neighbour it could be misread, which only a kept name with no other place may risk.
    const clear = places.filter((box) => !touches(box, others));
    if (kept) add("region", [...clear, ...places.sort((a, b) => a.half - b.half)]);
    else add("region culled", clear);
  }

  const visits = ({ outline }) => tried.filter(([x, y]) => encloses(outline, x, y)).length;
  const ordered = regions.filter(({ name }) => name).map((region) => [region, visits(region)]);
  for (const [region] of ordered.sort(([a, ofA], [b, ofB]) => b.kept - a.kept || ofB - ofA))
    nameRegion(region);
  for (const { name, outline } of layout.islands.filter((island) => island.name)) {
    const [[across, down], form] = [extentOf(camera.along(outline)), typeset(name, "italic", 11)];
    if (2 * form.half < across.length + 12) add("island", [{ ...form, x: across.middle, y: down.low + 3 }]);
  }
  const drawn =
    layout.name !== "umap"
      ? []
      : shown.length
        ? trials.point
        : [...camera.x.keys()].filter((at) => camera.x[at] !== null);
  const spots = drawn.map((point) => camera.of(point));
  for (const { name, outline } of layout.parts) {
    const corners = camera.along(outline);
    const [across, down] = extentOf(corners);
    const width = across.length;
    if (layout.name === "umap" && width * down.length < TIGHT_CLUSTER) {
      // Its name must be nearer to it than to any other pipeline, or else waits until the reader zooms in.
      const isOwn = (spot) =>
        [across, down].every(({ low, high }, way) => Math.abs(2 * spot[way] - low - high) <= high - low + 1);
      const [own, strangers] = [true, false].map((side) => spots.filter((spot) => isOwn(spot) === side));
      const isClear = (place) => gapTo(place, own) + 6 < gapTo(place, strangers) && gapTo(place, own) < 20;
      add("part", clearest(placesAround(corners, typeset(name, "italic", 11, 120)).filter(isClear)));
      continue;
    }
    const form = typeset(name, "italic", 11, Math.min(width, 150));
    if (2 * form.half < 1.3 * width) add("part", clearest(placesWithin(corners, form, camera)));
  }
  return labels;
}

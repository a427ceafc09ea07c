// The names of regions and islands, each put where it covers the least.

import { encloses } from "./camera.js";
import { el } from "./dom.js";
import { keptIslands, visits } from "./trials.js";
import { data } from "./unpack.js";

const CROWDED = data.regions.length > 8;
const MOST_AVOIDED = 600; // with more trials than this, no place for a name is free
const ruler = document.createElement("canvas").getContext("2d");
const overlaps = (a, b) => Math.abs(a.x - b.x) < a.half + b.half + 2 && Math.abs(a.y - b.y) < 13;

function halfWidth(text, font) {
  ruler.font = `${font} system-ui, sans-serif`;
  return ruler.measureText(text).width / 2;
}

// Places just outside an outline: above it first, then below, then round its sides.
function placesAround(outline, half) {
  return [0, 4, 1, 7, 3, 5, 2, 6].map((eighth) => {
    const [right, down] = [Math.sin((eighth * Math.PI) / 4), -Math.cos((eighth * Math.PI) / 4)];
    const [x, y] = outline.reduce((a, b) =>
      b[0] * right + b[1] * down > a[0] * right + a[1] * down ? b : a,
    );
    return { x: x + Math.round(right) * (half + 3), y: y + Math.round(down) * 10, half };
  });
}

export function labelsFor(camera, shown) {
  const open = keptIslands(shown);
  const outlines = data.regions.map(({ outline }) => outline.map(([x, y]) => camera.at(x, y)));
  const [taken, labels] = [[], []];
  const isFree = (box) =>
    box.x > box.half &&
    box.x < camera.width - box.half &&
    box.y > 7 &&
    box.y < camera.height - 7 &&
    !taken.some((other) => overlaps(box, other));
  const isOnWater = ({ x, y, half }) =>
    [-1, -0.5, 0, 0.5, 1].every((along) =>
      [-5, 5].every((down) => !outlines.some((outline) => encloses(outline, x + along * half, y + down))),
    );
  const tried = visits.point.length > MOST_AVOIDED ? [] : visits.point.map((point) => camera.of(point));
  const hidden = (box) => tried.filter(([x, y]) => overlaps(box, { x, y, half: 4 })).length;

  function add(text, font, className, places) {
    const box = places.find(isFree);
    if (!box) return;
    taken.push(box);
    labels.push(el("span", { className }, text));
    labels.at(-1).style.cssText = `left:${box.x}px;top:${box.y}px;font:${font} system-ui, sans-serif`;
  }

  data.regions.forEach(({ name }, number) => {
    if (!name) return;
    const islands = data.islands.filter(({ region }) => region === name);
    const kept = data.islands.some(({ region }, island) => region === name && open[island]);
    const text = name.length > 32 ? `${name.slice(0, 31)}…` : name;
    const font = CROWDED && camera.scale < 90 ? "600 10px" : "600 13px";
    const half = halfWidth(text, font);
    const outside = CROWDED ? [] : placesAround(outlines[number], half).filter(isOnWater);
    const within = islands.flatMap((island) => {
      const [x, y] = camera.at(island.x, island.y);
      const step = Math.max(10, 0.25 * island.radius * camera.scale);
      return [0, -1, 1, -2, 2, -3, 3].map((steps) => ({ x, y: y + steps * step, half }));
    });
    within.sort((a, b) => hidden(a) - hidden(b));
    const zoomedIn = encloses(outlines[number], camera.width / 2, 22)
      ? [{ x: camera.width / 2, y: 22, half }]
      : [];
    add(text, font, kept ? "region" : "region culled", [...outside, ...within, ...zoomedIn]);
  });
  for (const { name, x, y, radius } of data.islands) {
    const half = halfWidth(name, "italic 11px");
    const [left, top] = camera.at(x, y + radius);
    if (name && half < radius * camera.scale + 6)
      add(name, "italic 11px", "island", [{ x: left, y: top + 3, half }]);
  }
  return labels;
}

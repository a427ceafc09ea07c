// The pipeline at a point: its tree, its settings and its differences from others. Each is parsed on demand.

import { rounded } from "./dom.js";
import { data } from "./unpack.js";

export const points = data.points;
export const pointCount = points.x.length;
export const predictorOf = (point) => data.space.predictors[points.predictor[point]];
export const textOf = (point) => points.parts[point].map((piece) => data.pieces[piece]).join(" -> ");
export const asNumber = (text) => (text?.trim() && Number.isFinite(Number(text)) ? Number(text) : null);

const TOKEN = /"(?:[^"\\]|\\.)*"|->|[=(),]|(?:[^\s=(),"-]|-(?!>))+/g;

function parseSteps(text) {
  const tokens = text.match(TOKEN);
  let at = 0;
  const take = (token) => tokens[at] === token && ++at;
  const word = () => (tokens[at][0] === '"' ? JSON.parse(tokens[at++]) : tokens[at++]);
  function nodes(separator) {
    const found = [];
    do {
      const first = word();
      const node = take("=") ? { name: first, value: word() } : { name: "", value: first };
      node.children = take("(") ? nodes(",") : [];
      if (node.children.length) take(")");
      found.push(node);
    } while (take(separator));
    return found;
  }
  return nodes("->");
}

const knownSettings = new Array(data.pieces.length);

// Named as by Pipeline.settings: `classifier` for a step, `KNN.weights` for a parameter.
export function pieceSettings(piece) {
  if (knownSettings[piece]) return knownSettings[piece];
  const found = new Map();
  (function add(nodes, prefix) {
    for (const node of nodes) {
      const key = data.space.qualified ? node.name : prefix + node.name;
      let unique = key;
      for (let repeat = 2; found.has(unique); repeat++) unique = `${key}#${repeat}`;
      found.set(unique, node.value);
      add(node.children, `${node.value}.`);
    }
  })(parseSteps(data.pieces[piece]), "");
  knownSettings[piece] = found;
  return found;
}

export const stepsOf = (point) => parseSteps(textOf(point));
export const settingsOf = (point) =>
  new Map(points.parts[point].flatMap((piece) => [...pieceSettings(piece)]));

export function settingOf(point, name) {
  for (const piece of points.parts[point]) {
    const value = pieceSettings(piece).get(name);
    if (value !== undefined) return value;
  }
}

export const shortValue = (value) =>
  value.length > 7 && asNumber(value) !== null && value.includes(".") ? rounded(Number(value)) : value;

export function summaryOf(point) {
  function write(node, named) {
    const name = data.space.qualified
      ? node.name
          .split(/:|__/)
          .filter((part) => part && part !== "choice")
          .at(-1)
      : node.name;
    const inner = node.children.map((child) => write(child, true)).join(", ");
    return `${named && name ? `${name}=` : ""}${shortValue(node.value)}${inner && `(${inner})`}`;
  }
  const { qualified } = data.space;
  const steps = stepsOf(point);
  if (qualified) steps.sort((a, b) => (b.value === predictorOf(point)) - (a.value === predictorOf(point)));
  return steps.map((step) => write(step, qualified && !step.children.length)).join(qualified ? ", " : " → ");
}

export function differences(first, second) {
  const [ours, theirs] = [settingsOf(first), settingsOf(second)];
  return [...new Set([...ours.keys(), ...theirs.keys()])]
    .map((name) => [name, ours.get(name), theirs.get(name)])
    .filter(([, a, b]) => a !== b);
}

// Fewest differing settings first, and the nearer on the map among equals.
export function nearestTo(point, count) {
  const own = settingsOf(point);
  const gains = data.pieces.map((_, piece) => {
    let gain = 0;
    for (const [name, value] of pieceSettings(piece)) gain += own.has(name) ? -(own.get(name) === value) : 1;
    return gain;
  });
  let nearest = [];
  for (let other = 0; other < pointCount; other++) {
    const apart = Math.hypot(points.x[other] - points.x[point], points.y[other] - points.y[point]);
    const order = points.parts[other].reduce((sum, piece) => sum + gains[piece], apart / (1 + apart));
    if (other !== point && (nearest.length < count || order < nearest.at(-1).order)) {
      nearest = [...nearest, { other, order }].sort((a, b) => a.order - b.order).slice(0, count);
    }
  }
  return nearest.map(({ other }) => other);
}

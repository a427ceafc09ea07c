// The pipeline at a point: its tree, its settings and its differences from others. Each is parsed on demand.

import { rounded } from "./dom.js";
import { data } from "./unpack.js";

export const points = data.points;
export const pointCount = points.parts.length;
export const predictorOf = (point) => data.space.predictors[points.predictor[point]];
export const textOf = (point) => points.parts[point].map((piece) => data.pieces[piece]).join(" -> ");
export const asNumber = (text) => (text?.trim() && Number.isFinite(Number(text)) ? Number(text) : null);

const TOKEN = /"(?:[^"\\]|\\.)*"|->|[=(),]|(?:[^\s=(),"-]|-(?!>))+/g;

// As in Space.params: without the helpers that inferring a space adds, and with a tuple for a list.
function folded(node) {
  const number = node.children.find(({ name }) => name === `${node.name}:number`);
  if (number)
    return [{ ...node, value: number.value, children: node.children.filter((each) => each !== number) }];
  if (/^\[[\d., ]*\]$/.test(node.value))
    return [{ ...node, value: `(${node.value.slice(1, -1)}${/^\[[\d.]+\]$/.test(node.value) ? "," : ""})` }];
  return node.name.endsWith(":used") ? node.children : [node];
}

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
      found.push(...(data.space.qualified ? folded(node) : [node]));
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

export const shortValue = (value, digits = 4) =>
  value.length > 7 && asNumber(value) !== null && value.includes(".")
    ? rounded(Number(value), digits)
    : value;

// `C` for `svc:C`, and `scaler` for `scaler:__choice__`.
export const shortName = (name) =>
  name
    .split(/:|__/)
    .filter((word) => word && word !== "choice")
    .at(-1) ?? name;

// As the search reads it.
export const quoted = (word) =>
  /^(?:[^\s=<>≤≥≠"(),→*-]|-(?!>))+(?<!\.)$/.test(word) ? word : JSON.stringify(word);

export function summaryOf(point) {
  const { qualified } = data.space;
  function write(node, siblings, named) {
    const short = shortName(node.name);
    const clashes = siblings.some((other) => other !== node && shortName(other.name) === short);
    const name = qualified && !clashes ? short : node.name;
    const inner = node.children.map((child) => write(child, node.children, true)).join(", ");
    return `${named && name ? `${quoted(name)}=` : ""}${quoted(shortValue(node.value))}${inner && `(${inner})`}`;
  }
  const steps = stepsOf(point);
  const isPredictor = (step) => step.name === data.space.predictorParameter;
  if (!qualified) return steps.map((step) => write(step, steps, false)).join(" → ");
  // A predictor's name speaks for itself, unless it is a mere switch or number.
  const speaks = (step) => isPredictor(step) && !/^(true|false|none|[-\d.]+)$/i.test(step.value);
  steps.sort((a, b) => isPredictor(b) - isPredictor(a));
  return steps.map((step) => write(step, steps, !speaks(step))).join(", ");
}

export function differences(first, second) {
  const [ours, theirs] = [settingsOf(first), settingsOf(second)];
  return [...new Set([...ours.keys(), ...theirs.keys()])]
    .map((name) => [name, ours.get(name), theirs.get(name)])
    .filter(([, a, b]) => a !== b);
}

// Of the candidates, fewest differing settings first, and the nearer on the map among equals.
export function nearestTo(point, candidates, { x, y }, count) {
  const own = settingsOf(point);
  const gains = new Array(data.pieces.length);
  function gainOf(piece) {
    let gain = 0;
    for (const [name, value] of pieceSettings(piece)) gain += own.has(name) ? -(own.get(name) === value) : 1;
    gains[piece] = gain;
    return gain;
  }
  let nearest = [];
  for (const other of candidates) {
    const apart = Math.hypot(x[other] - x[point], y[other] - y[point]);
    const order = points.parts[other].reduce(
      (sum, piece) => sum + (gains[piece] ?? gainOf(piece)),
      apart / (1 + apart),
    );
    const isNear = nearest.length < count || order < nearest.at(-1).order;
    if (isNear && other !== point && !nearest.some((each) => each.other === other))
      nearest = [...nearest, { other, order }].sort((a, b) => a.order - b.order).slice(0, count);
  }
  return nearest.map(({ other }) => other);
}

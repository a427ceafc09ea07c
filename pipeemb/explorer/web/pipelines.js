// The pipeline at a point, as a tree and in words.

import { asNumber, rounded } from "./dom.js";
import { columnsByName, valueIn } from "./parameters.js";
import { data } from "./unpack.js";

// Its steps, each { name, value, children }. A node that the table lacks is one that users never see.
export function stepsOf(point) {
  function nodesOf([name, given, below]) {
    const [column, children] = [columnsByName.get(name), below.flatMap(nodesOf)];
    const isNone = column && column.codes[point] === column.absent;
    const value = given ?? (isNone ? "None" : column && valueIn(column, point));
    return value === undefined ? children : [{ name, value, children }];
  }
  return data.trees.steps[point].flatMap((step) => nodesOf(data.trees.nodes[step]));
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

// As both the search and `space.parse` read it.
export const quoted = (word) =>
  /^(?:[\p{L}\p{N}_.:+/]|-(?!>))+(?<!\.)$/u.test(word) ? word : JSON.stringify(word);

const called = (name, value, inner) =>
  `${name ? `${quoted(name)}=` : ""}${quoted(value)}${inner.length ? `(${inner.join(", ")})` : ""}`;

export function textOf(point) {
  const inFull = ({ name, value, children }) => called(name, value, children.map(inFull));
  return stepsOf(point).map(inFull).join(" -> ");
}

export function summaryOf(point) {
  const { qualified } = data.space;
  function brief(node, siblings, named) {
    const short = shortName(node.name);
    const clashes = siblings.some((other) => other !== node && shortName(other.name) === short);
    const inner = node.children.map((child) => brief(child, node.children, true));
    return called(named && (qualified && !clashes ? short : node.name), shortValue(node.value), inner);
  }
  const steps = stepsOf(point);
  const isPredictor = (step) => step.name === data.space.predictorParameter;
  if (!qualified) return steps.map((step) => brief(step, steps, false)).join(" → ");
  // A predictor's name speaks for itself, unless it is a mere switch or number.
  const speaks = (step) => isPredictor(step) && !/^(true|false|none|[-\d.]+)$/i.test(step.value);
  steps.sort((a, b) => isPredictor(b) - isPredictor(a));
  return steps.map((step) => brief(step, steps, !speaks(step))).join(", ");
}

// A pipeline as a tree. Where trees have any shape, it is marked with its edits from its parent or another.

import { breakable, button, counted, el, part } from "./dom.js";
import { isSameNode, partnersOf } from "./edits.js";
import { shortValue, stepsOf } from "./pipelines.js";
import { pick } from "./state.js";
import { nameOf, resultOf, trials, trialsAt } from "./trials.js";
import { data } from "./unpack.js";

const EDIT_SIGNS = { added: "+", removed: "−", changed: "Δ" };

function treeOf(nodes, markOf = () => "") {
  function item(node) {
    const [{ name, value, children }, mark] = [node, markOf(node)];
    return el(
      "li",
      {},
      el(
        "div",
        { className: `node ${mark}`, title: mark },
        mark && `${EDIT_SIGNS[mark]} `,
        name && el("span", {}, breakable(`${name} `)),
        el("b", { title: value }, breakable(shortValue(value))),
      ),
      children.length > 0 && treeOf(children, markOf),
    );
  }
  return el("ul", { className: "tree" }, nodes.map(item));
}

const nodesIn = (nodes) => nodes.flatMap((node) => [node, ...nodesIn(node.children)]);

function compared(other, point) {
  const [before, after] = [other, point].map(stepsOf);
  const partners = partnersOf(before, after);
  if (!partners) return null;
  const marker = (alone) => (node) =>
    partners.has(node) ? (isSameNode(node, partners.get(node)) ? "" : "changed") : alone;
  const removed = nodesIn(before).filter((node) => !partners.has(node));
  const edits = removed.length + nodesIn(after).filter(marker("added")).length;
  return { other, edits, before: treeOf(before, marker("removed")), after: treeOf(after, marker("added")) };
}

function namedPoint(point) {
  const [trial] = trialsAt(point);
  return trial === undefined ? "untried" : `${nameOf(trial)}: ${resultOf(trial)}`;
}

// Beside the previous pick, or else beside the nearer of its parents.
export function treeParts(point, previous) {
  if (!data.descent) return [treeOf(stepsOf(point))];
  const parents = trialsAt(point).flatMap((trial) => data.descent.parents[trial] ?? []);
  const parentPoints = [...new Set(parents.map((trial) => trials.point[trial]))];
  const isChild = trialsAt(previous).some((trial) =>
    data.descent.parents[trial]?.some((parent) => trials.point[parent] === point),
  );
  const others = previous === null || isChild ? parentPoints : [previous];
  const [nearest] = others.flatMap((other) => compared(other, point) ?? []).sort((a, b) => a.edits - b.edits);
  const link = (other) =>
    el(
      "li",
      {},
      button(namedPoint(other), () => pick(other), { className: "link" }),
    );
  return [
    nearest?.after ?? treeOf(stepsOf(point)),
    nearest &&
      part(
        "edits",
        `${counted(nearest.edits, "edit")} from ${others === parentPoints ? "its parent" : "the previous pick"}`,
        el("p", {}, namedPoint(nearest.other)),
        nearest.before,
      ),
    parentPoints.length > 0 && part("parents", "Parents", el("ul", {}, parentPoints.map(link))),
  ];
}

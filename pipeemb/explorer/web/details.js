// The picked pipeline: its tree, results, difference from the one before, neighbours and source.

import { runColour } from "./colours.js";
import { button, byId, counted, el, grid, rounded, swatch } from "./dom.js";
import { differences, nearestTo, predictorOf, shortValue, stepsOf, summaryOf } from "./pipelines.js";
import { sourceOf } from "./source.js";
import { pick, state, watch } from "./state.js";
import { allRuns, paths, resultOf, rowsWith, runs, scored, visits } from "./trials.js";
import { data } from "./unpack.js";

const NEIGHBOURS = 6;
const MOST_RESULTS = 40;
const part = (id, title, ...children) => el("section", { id }, el("h3", {}, title), ...children);
const shownValue = (value) => (value === undefined ? "–" : shortValue(value));

function tree(nodes) {
  const item = ({ name, value, children }) =>
    el(
      "li",
      {},
      name && el("span", {}, `${name} `),
      el("b", { title: value }, shortValue(value)),
      children.length > 0 && tree(children),
    );
  return el("ul", { className: "tree" }, nodes.map(item));
}

function resultCard(visit) {
  const { evaluations } = data;
  const [run, rows] = [visits.run[visit], rowsWith(evaluations.visit, visit)];
  const where = (row) =>
    ["fold", "seed", "budget"]
      .filter(
        (name) =>
          evaluations[name][row] !== null && new Set(rows.map((other) => evaluations[name][other])).size > 1,
      )
      .map((name) => `${name} ${shortValue(String(evaluations[name][row]))}`)
      .join(", ");
  const inOrder = (a, b) =>
    (evaluations.fold[a] ?? "").localeCompare(evaluations.fold[b] ?? "", "en", { numeric: true });
  const outcome = (row) =>
    evaluations.loss[row] === null ? evaluations.status[row] : rounded(scored(run, evaluations.loss[row]));
  const errors = [...new Set(rows.map((row) => evaluations.error[row]))].filter(Boolean);
  return el(
    "div",
    { className: "result" },
    el(
      "p",
      {},
      swatch(runColour(run)),
      `${runs[run].name}, step ${visits.step[visit]}: `,
      el("b", {}, resultOf(visit)),
    ),
    rows.length > 1 &&
      el(
        "ul",
        { className: "folds" },
        rows
          .toSorted(inOrder)
          .slice(0, MOST_RESULTS)
          .map((row) => el("li", {}, el("span", {}, where(row) && `${where(row)}: `), outcome(row))),
      ),
    errors.map((error) => el("p", { className: "error" }, error)),
  );
}

function differencePart(before, point) {
  const rows = differences(before, point).map(([name, ...values]) => [name, ...values.map(shownValue)]);
  return part(
    "difference",
    `${counted(rows.length, "difference")} from the previous pick`,
    grid(["setting", "previous", "this"], rows),
  );
}

function neighbourItem(point, other) {
  const changes = differences(point, other).map(
    ([name, , value]) => `${name.split(/[.:]|__/).at(-1)}=${shownValue(value)}`,
  );
  const [visit] = rowsWith(visits.point, other);
  const text = changes.slice(0, 3).join(", ") + (changes.length > 3 ? ` and ${changes.length - 3} more` : "");
  return el(
    "li",
    {},
    button(text, () => pick(other), { className: "link", title: summaryOf(other) }),
    visit !== undefined && el("span", {}, ` ${resultOf(visit)}`),
  );
}

function introduction() {
  const bests = allRuns.filter((run) => (paths[run].at(-1)?.loss ?? null) !== null);
  bests.sort((a, b) => paths[a].at(-1).loss - paths[b].at(-1).loss);
  const card = (run) => {
    const { point, loss } = paths[run].at(-1);
    const heading = el(
      "p",
      {},
      swatch(runColour(run)),
      `${runs[run].name}: `,
      el("b", {}, rounded(scored(run, loss))),
    );
    return el(
      "div",
      { className: "result" },
      heading,
      button(summaryOf(point), () => pick(point), { className: "link" }),
    );
  };
  return [
    bests.length > 0 && part("bests", "What each run found", bests.slice(0, MOST_RESULTS).map(card)),
    el(
      "p",
      { className: "hint" },
      "Click a pipeline to see it, and a second to see the difference. Drag to pan, scroll to zoom, and hold Shift to lasso a region.",
    ),
  ];
}

function pipelineParts(point) {
  const [tried, { title, lines }] = [rowsWith(visits.point, point), sourceOf(point)];
  return [
    el(
      "h2",
      {},
      predictorOf(point) ?? "Pipeline",
      button("Close", () => pick(null)),
    ),
    state.previous !== null && differencePart(state.previous, point),
    tree(stepsOf(point)),
    runs.length > 0 &&
      part(
        "results",
        "Results",
        tried.length ? tried.slice(0, MOST_RESULTS).map(resultCard) : el("p", {}, "No run tried it."),
      ),
    part(
      "neighbours",
      "Nearest neighbours, by what differs",
      el(
        "ul",
        {},
        nearestTo(point, NEIGHBOURS).map((other) => neighbourItem(point, other)),
      ),
    ),
    part("source", title, el("pre", { tabIndex: 0 }, lines.join("\n"))),
  ];
}

export function showDetails() {
  const holder = Object.assign(byId("details"), { tabIndex: -1 });
  watch(["picked"], () => {
    const hadFocus = holder.contains(document.activeElement);
    holder.replaceChildren(
      ...(state.picked === null ? introduction() : pipelineParts(state.picked)).filter(Boolean),
    );
    if (hadFocus) holder.focus({ preventScroll: true });
    if (state.picked !== null) byId("inspector").scrollTop = holder.offsetTop;
  });
}

// What the page opens on: a comparison's result and verdict, or what happened in a run and what to do next.

import { categoryColour, runColour } from "./colours.js";
import { breakable, button, byId, copyable, el, fill, grid, part, rounded, swatch } from "./dom.js";
import { summaryOf } from "./pipelines.js";
import { pick, watch } from "./state.js";
import { allRuns, isOneTask, paths, reachesAt, runs, runsOfStrategy, scored } from "./trials.js";
import { data } from "./unpack.js";

const MOST_BESTS = 12;
const linkTo = (point) => button(breakable(summaryOf(point)), () => pick(point), { className: "link" });
const sentences = (lines) =>
  el(
    "ul",
    { className: "lines" },
    lines.map((line) => el("li", {}, breakable(line))),
  );

const fold = (id, title, ...children) => el("details", { id }, el("summary", {}, title), ...children);

function lackOf(run) {
  const [{ lacks }, { reaches, neverSet }] = [data.reaches[reachesAt([run], Infinity)[0]], runs[run]];
  const clauses = [
    lacks && `${reaches.length > 1 ? "ended with" : "had"} ${lacks}`,
    neverSet && `never set ${neverSet}`,
  ];
  return clauses.filter(Boolean).join("; and it ");
}

// As [name, what it lacks]: one for a strategy whose runs all lack the same, and otherwise one for each run.
function lacksOf(strategy) {
  const own = runsOfStrategy(strategy).map((run) => [runs[run].name, lackOf(run)]);
  const isAlike = own.every(([, lack]) => lack === own[0][1]);
  return (isAlike ? [[data.strategies[strategy], own[0][1]]] : own).filter(([, lack]) => lack);
}

function lacksPart() {
  const byLack = Map.groupBy(
    data.strategies.flatMap((_, strategy) => lacksOf(strategy)),
    ([, lack]) => lack,
  );
  const lines = [...byLack].map(([lack, own]) => `${own.map(([name]) => name).join(", ")} ${lack}.`);
  return (
    lines.length > 0 &&
    (lines.length > 2 ? fold : part)("lacks", "What was left out of the space", sentences(lines))
  );
}

function comparisonParts({ verdict, caption, rows }) {
  const named = ({ strategy }) => [swatch(categoryColour(strategy)), ...breakable(data.strategies[strategy])];
  // Equal losses can leave a spread of 1e-18, which is only rounding.
  const loss = (mean, spread) => [
    rounded(mean),
    spread !== null && el("span", {}, ` ± ${spread < 1e-9 * Math.abs(mean) ? 0 : rounded(spread, 2)}`),
  ];
  const losses = rows.map((row) => [
    named(row),
    loss(row.cv_loss, row.cv_loss_sd),
    loss(row.test_loss, row.test_loss_sd),
  ]);
  const card = (row) =>
    el(
      "div",
      { className: "result" },
      el("p", {}, el("b", {}, named(row)), ` kept ${row.kept}`),
      lacksOf(row.strategy).map(([name, lack]) =>
        el("p", { className: "reason lacks" }, breakable(`${name} ${lack}.`)),
      ),
      row.reason && el("p", { className: "reason" }, row.reason),
      row.point === null ? el("p", {}, "No pipeline worked.") : linkTo(row.point),
    );
  return [
    el("p", { id: "verdict" }, verdict),
    el("section", {}, grid(["strategy", "cross-validated", "test"], losses, "summary")),
    el("p", { className: "hint" }, caption),
    part("kept", "What each kept, and its best pipeline", rows.map(card)),
  ];
}

function bestsPart() {
  const bests = allRuns.filter((run) => (paths[run].at(-1)?.loss ?? null) !== null);
  bests.sort((a, b) => runs[a].task - runs[b].task || paths[a].at(-1).loss - paths[b].at(-1).loss);
  const card = (run) => {
    const { point, loss } = paths[run].at(-1);
    const heading = el(
      "p",
      {},
      swatch(runColour(run)),
      `${runs[run].name}: `,
      el("b", {}, rounded(scored(run, loss))),
    );
    return el("div", { className: "result" }, heading, linkTo(point));
  };
  if (bests.length <= MOST_BESTS)
    return bests.length > 1 && fold("bests", "What each run found", bests.map(card));
  if (isOneTask(bests))
    return fold("bests", `What the best ${MOST_BESTS} runs found`, bests.slice(0, MOST_BESTS).map(card));
  const leaders = bests.filter((run, at) => runs[run].task !== runs[bests[at - 1]]?.task);
  return fold("bests", "The best run of each task", leaders.map(card));
}

function advicePart({ lines, exports }) {
  const copy = el("details", {}, el("summary", {}, "Copy the advised space"), exports && copyable(exports));
  return part("advice", "Advice", sentences(lines), exports && copy);
}

function drawFinding() {
  const { best, comparison, account, advice, headlines } = data.finding;
  const hint =
    "Click a point to see its pipeline, and a second to see the difference. Drag to pan, scroll to zoom, and hold Shift to lasso.";
  fill(
    byId("finding"),
    el(
      "h2",
      {},
      comparison ? "The result" : runs.length ? "What happened" : "The map",
      best !== null && button("Best pipeline", () => pick(best), { id: "best-pipeline" }),
    ),
    comparison && comparisonParts(comparison),
    account && sentences(account.slice(0, headlines)),
    !comparison && lacksPart(),
    advice && advicePart(advice),
    account?.length > headlines && fold("course", "How the search went", sentences(account.slice(headlines))),
    !comparison && bestsPart(),
    el("p", { className: "hint" }, hint),
  );
}

export const showFinding = () => watch(["dark"], drawFinding);

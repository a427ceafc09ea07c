// What the page opens on: a comparison's result and verdict, or what happened in a run and what to do next.

import { categoryColour, runColour } from "./colours.js";
import { breakable, button, byId, copyable, el, fill, grid, part, rounded, swatch } from "./dom.js";
import { summaryOf } from "./pipelines.js";
import { pick } from "./state.js";
import { allRuns, paths, runs, scored } from "./trials.js";
import { data } from "./unpack.js";

const MOST_BESTS = 12;
const HEADLINES = 2; // the best trial and what matters come before the advice
const linkTo = (point) => button(breakable(summaryOf(point)), () => pick(point), { className: "link" });
const sentences = (lines) =>
  el(
    "ul",
    { className: "lines" },
    lines.map((line) => el("li", {}, breakable(line))),
  );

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
    return el("div", { className: "result" }, heading, linkTo(point));
  };
  return bests.length > 1 && part("bests", "What each run found", bests.slice(0, MOST_BESTS).map(card));
}

function advicePart({ lines, exports }) {
  const copy = el("details", {}, el("summary", {}, "Copy the advised space"), exports && copyable(exports));
  return part("advice", "Advice", sentences(lines), exports && copy);
}

export function showFinding() {
  const { best, comparison, account, advice } = data.finding;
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
    account && sentences(account.slice(0, HEADLINES)),
    advice && advicePart(advice),
    account && part("course", "How the search went", sentences(account.slice(HEADLINES))),
    !comparison && bestsPart(),
    el("p", { className: "hint" }, hint),
  );
}

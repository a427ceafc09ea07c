// The table of the selected trials, a page at a time.

import { runColour } from "./colours.js";
import { asNumber, button, byId, el, rounded, swatch } from "./dom.js";
import { summaryOf, textOf } from "./pipelines.js";
import { SELECTING, selection } from "./selection.js";
import { pick, state, update, watch } from "./state.js";
import {
  allTrials,
  countOf,
  hasBudgets,
  hasFolds,
  hasFront,
  isPartial,
  lossesCompare,
  measure,
  objectiveOf,
  runs,
  scoreOf,
  statusOf,
  testScoreOf,
  trials,
} from "./trials.js";
import { data } from "./unpack.js";

const PAGE = 40;
const plainColumn = (title, key, cell = (trial) => key(trial) ?? "–") => ({ title, key, cell });
const numberColumn = (title, key) => plainColumn(title, key, (trial) => rounded(key(trial)));
const STEP = plainColumn("step", (trial) => trials.step[trial]);
const COLUMNS = [
  plainColumn(
    "run",
    (trial) => trials.run[trial],
    (trial) => [swatch(runColour(trials.run[trial])), runs[trials.run[trial]].name],
  ),
  trials.number.some((number) => number !== null) &&
    plainColumn(
      "trial",
      (trial) => asNumber(trials.number[trial]) ?? trials.number[trial],
      (trial) => trials.number[trial] ?? "–",
    ),
  STEP,
  // The first click puts the best first. Either way round, partial results follow the complete ones.
  {
    ...numberColumn(hasFront ? data.objectives[0].name : measure?.sign === 1 ? "loss" : "score", scoreOf),
    key: (trial) => (trials.loss[trial] === null ? null : (lossesCompare ? trials.loss : trials.rank)[trial]),
    tier: isPartial,
    sign: measure?.sign ?? 1,
  },
  ...data.objectives.slice(1).map((each) => numberColumn(each.name, (trial) => objectiveOf(each, trial))),
  hasFront && plainColumn("front", (trial) => (trials.front[trial] ? "Pareto" : null)),
  runs.some(({ testLoss }) => testLoss !== null) && numberColumn("test", testScoreOf),
  plainColumn("status", statusOf),
  hasFolds && plainColumn("folds", (trial) => trials.folds[trial] || null),
  hasBudgets && numberColumn("budget", (trial) => trials.budget[trial]),
  numberColumn("seconds", (trial) => trials.seconds[trial] || null),
  plainColumn(
    "pipeline",
    (trial) => textOf(trials.point[trial]),
    (trial) =>
      el("button", { type: "button", className: "link", tabIndex: -1 }, summaryOf(trials.point[trial])),
  ),
].filter(Boolean);
const listing = { column: null, way: 1, sorted: allTrials, rows: [], page: 0, drawn: "" };

function sortBy(column, way) {
  const keys = allTrials.map(column.key);
  const tiers = Uint8Array.from(keys, (key, trial) => (key === null ? 2 : column.tier?.(trial)));
  const sorted = allTrials.toSorted(
    (a, b) => tiers[a] - tiers[b] || way * ((keys[a] > keys[b]) - (keys[a] < keys[b])),
  );
  Object.assign(listing, { column, way, sorted });
  COLUMNS.forEach((each, at) => {
    byId("table").tHead.rows[0].cells[at].ariaSort =
      each === column ? (way * (column.sign ?? 1) > 0 ? "ascending" : "descending") : null;
  });
  filterRows();
}

function filterRows() {
  const { has } = selection();
  listing.rows = listing.sorted.filter((trial) => has[trial]);
  byId("table-count").textContent = countOf(selection().trials);
  showPage(0);
}

function tableRow(trial) {
  const point = trials.point[trial];
  const handlers = {
    onclick: () => pick(point),
    onpointerenter: () => update({ hovered: point }),
    onpointerleave: () => update({ hovered: null }),
  };
  const row = el(
    "tr",
    { ...handlers, className: isPartial(trial) ? "partial" : "" },
    COLUMNS.map(({ cell }) => el("td", {}, cell(trial))),
  );
  row.dataset.point = point;
  return row;
}

function showPage(page) {
  const { rows } = listing;
  const onPage = rows.slice(page * PAGE, (page + 1) * PAGE);
  byId("pager").hidden = rows.length <= PAGE;
  byId("page-label").textContent = `${page * PAGE + 1}–${page * PAGE + onPage.length}`;
  byId("page-back").disabled = page === 0;
  byId("page-on").disabled = (page + 1) * PAGE >= rows.length;
  const [body] = byId("table").tBodies;
  if (listing.drawn !== `${state.dark}${onPage}`) {
    body.replaceChildren(...onPage.map(tableRow));
    body.querySelector("button")?.setAttribute("tabindex", 0);
    byId("table-scroll").scrollTop = 0;
  }
  Object.assign(listing, { page, drawn: `${state.dark}${onPage}` });
  for (const row of body.rows) row.classList.toggle("picked", row.dataset.point === String(state.picked));
}

function revealPicked() {
  const isPicked = (trial) => trials.point[trial] === state.picked;
  const from = listing.rows.slice(listing.page * PAGE, (listing.page + 1) * PAGE).some(isPicked)
    ? -1
    : listing.rows.findIndex(isPicked);
  showPage(from < 0 ? listing.page : Math.floor(from / PAGE));
  const [row, frame] = [byId("table").querySelector(".picked"), byId("table-scroll")];
  const below = row ? row.offsetTop - frame.scrollTop : row;
  if (row && (below < row.offsetHeight || below > frame.clientHeight - row.offsetHeight))
    frame.scrollTop = row.offsetTop - frame.clientHeight / 2;
}

export function showTable() {
  const head = (column) =>
    el(
      "th",
      {},
      button(column.title, () => sortBy(column, listing.column === column ? -listing.way : 1)),
    );
  byId("table").tHead.append(el("tr", {}, COLUMNS.map(head)));
  byId("page-back").onclick = () => showPage(listing.page - 1);
  byId("page-on").onclick = () => showPage(listing.page + 1);
  // The rows are one stop for Tab, and the arrows move among them.
  byId("table").tBodies[0].onkeydown = (event) => {
    const way = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[event.key];
    if (!way) return;
    event.preventDefault();
    event.target.closest("tr")[way]?.querySelector("button").focus();
  };
  sortBy(STEP, 1);
  watch([...SELECTING, "dark"], filterRows);
  watch(["picked"], revealPicked);
}

// The table of trials: those that the map shows, a page at a time.

import { runColour } from "./colours.js";
import { button, byId, el, rounded, swatch } from "./dom.js";
import { summaryOf, textOf } from "./pipelines.js";
import { isInFocus, pick, runsInView, state, update, watch } from "./state.js";
import { allVisits, measure, repeated, runs, scoreOf, visits } from "./trials.js";

const PAGE = 40;
const COLUMNS = [
  {
    title: "run",
    key: (visit) => visits.run[visit],
    cell: (visit) => [swatch(runColour(visits.run[visit])), runs[visits.run[visit]].name],
  },
  { title: "step", key: (visit) => visits.step[visit], cell: (visit) => visits.step[visit] },
  { title: measure?.sign === 1 ? "loss" : "score", key: scoreOf, cell: (visit) => rounded(scoreOf(visit)) },
  repeated && {
    title: "mean of",
    key: (visit) => visits.evaluations[visit],
    cell: (visit) => visits.evaluations[visit] || "–",
  },
  { title: "status", key: (visit) => visits.status[visit], cell: (visit) => visits.status[visit] },
  {
    title: "seconds",
    key: (visit) => visits.seconds[visit] || null,
    cell: (visit) => rounded(visits.seconds[visit] || null),
  },
  {
    title: "pipeline",
    key: (visit) => textOf(visits.point[visit]),
    cell: (visit) => el("button", { type: "button", className: "link" }, summaryOf(visits.point[visit])),
  },
].filter(Boolean);
const listing = { column: null, way: 1, sorted: allVisits, rows: [], page: 0, drawn: "" };

function sortBy(column, way) {
  const keys = allVisits.map(column.key);
  const missingLast = (a, b) => (keys[a] === null) - (keys[b] === null);
  const sorted = [...allVisits].sort(
    (a, b) => missingLast(a, b) || way * ((keys[a] > keys[b]) - (keys[a] < keys[b])),
  );
  Object.assign(listing, { column, way, sorted });
  COLUMNS.forEach((each, at) => {
    byId("table").tHead.rows[0].cells[at].ariaSort =
      each === column ? (way > 0 ? "ascending" : "descending") : null;
  });
  filterRows();
}

function filterRows() {
  const on = new Set(runsInView());
  listing.rows = listing.sorted.filter(
    (visit) =>
      visits.step[visit] <= state.time && on.has(visits.run[visit]) && isInFocus(visits.point[visit]),
  );
  showPage(0);
}

function tableRow(visit) {
  const point = visits.point[visit];
  const handlers = {
    onclick: () => pick(point),
    onpointerenter: () => update({ hovered: point }),
    onpointerleave: () => update({ hovered: null }),
  };
  const row = el(
    "tr",
    handlers,
    COLUMNS.map(({ cell }) => el("td", {}, cell(visit))),
  );
  row.dataset.point = point;
  return row;
}

function showPage(page) {
  const { rows } = listing;
  const onPage = rows.slice(page * PAGE, (page + 1) * PAGE);
  const range = rows.length > PAGE ? `${page * PAGE + 1}–${page * PAGE + onPage.length} of ` : "";
  byId("table-count").textContent = range + rows.length.toLocaleString("en");
  byId("page-back").disabled = page === 0;
  byId("page-on").disabled = (page + 1) * PAGE >= rows.length;
  const [body] = byId("table").tBodies;
  if (listing.drawn !== onPage.join()) {
    body.replaceChildren(...onPage.map(tableRow));
    byId("table-scroll").scrollTop = 0;
  }
  Object.assign(listing, { page, drawn: onPage.join() });
  for (const row of body.rows) row.classList.toggle("picked", row.dataset.point === String(state.picked));
}

function revealPicked() {
  const isPicked = (visit) => visits.point[visit] === state.picked;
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
  sortBy(COLUMNS[1], 1);
  watch(["shown", "sides", "time", "matches", "selected"], filterRows);
  watch(["picked"], revealPicked);
}

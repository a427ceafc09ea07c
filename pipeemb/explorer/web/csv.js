// A region as CSV: a row for each visit, and one for each pipeline that no run shown has tried.

import { el } from "./dom.js";
import { asNumber, points, settingsOf, textOf } from "./pipelines.js";
import { runs, scoreOf, visits } from "./trials.js";

// A spreadsheet would run text that starts like a formula.
function csvCell(value) {
  const text = String(value ?? "");
  const safe = /^[=+\-@\t\r]/.test(text) && asNumber(text) === null ? `'${text}` : text;
  return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

export function downloadCsv(members, tried) {
  const visitsAt = Map.groupBy(tried, (visit) => visits.point[visit]);
  const settings = members.map(settingsOf);
  const names = [...new Set(settings.flatMap((each) => [...each.keys()]))];
  const outcome = (visit) => [
    runs[visits.run[visit]].name,
    visits.step[visit],
    visits.status[visit],
    runs[visits.run[visit]].metric,
    scoreOf(visit),
  ];
  const rows = members.flatMap((point, at) =>
    (visitsAt.get(point)?.map(outcome) ?? [Array(5).fill("")]).map((result) => [
      textOf(point),
      points.x[point],
      points.y[point],
      ...result,
      ...names.map((name) => settings[at].get(name)),
    ]),
  );
  const heads = [
    "pipeline",
    "map_x",
    "map_y",
    "run",
    "step",
    "status",
    "metric",
    "score",
    ...names.map((name) => `param_${name}`),
  ];
  const lines = [heads, ...rows].map((cells) => `${cells.map(csvCell).join(",")}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  el("a", { href, download: "region.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

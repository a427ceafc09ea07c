// Putting the page together.

import { showCurves } from "./charts.js";
import { showDetails } from "./details.js";
import { byId, counted } from "./dom.js";
import { showLegend } from "./legend.js";
import { showPanels } from "./panels.js";
import { points } from "./pipelines.js";
import { showRuns } from "./runlist.js";
import { showSearch } from "./search.js";
import { showSelection } from "./selection.js";
import { update } from "./state.js";
import { showTable } from "./table.js";
import { showTimeline } from "./timeline.js";
import { runs, visits } from "./trials.js";
import { data } from "./unpack.js";

function showHeadings() {
  const { name, listed, quality } = data.space;
  const on = data.datasets.length
    ? ` on ${data.datasets.length > 2 ? `${data.datasets.length} datasets` : data.datasets.join(" and ")}`
    : "";
  const title = runs.length ? `Where the search went in ‘${name}’${on}` : `The search space ‘${name}’`;
  const land = listed
    ? `All ${counted(points.land, "pipeline")}`
    : `A sample of ${counted(points.land, "pipeline")}`;
  document.title = title;
  byId("title").textContent = title;
  byId("subtitle").textContent =
    land +
    (runs.length ? `, with ${counted(visits.run.length, "trial")} in ${counted(runs.length, "run")}` : "");
  byId("quality").textContent =
    `Similar pipelines lie close together; the axes have no unit. Map quality: ${quality}. Made with pipeemb.`;
}

showHeadings();
for (const id of ["runs-section", "timeline", "trials", "curve-section"]) byId(id).hidden = !runs.length;
for (const show of [
  showLegend,
  showPanels,
  showRuns,
  showTimeline,
  showTable,
  showSearch,
  showSelection,
  showDetails,
])
  show();
document.onkeydown = ({ key }) => {
  if (key === "Escape") update({ picked: null, previous: null, selected: null, lasso: false });
};

await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
if (runs.length) await showCurves();
document.body.dataset.stage = "ready";

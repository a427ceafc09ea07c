// Putting the page together.

import { showCurves } from "./curves.js";
import { showDetails } from "./details.js";
import { byId, counted } from "./dom.js";
import { showDrawer } from "./drawer.js";
import { showFilters } from "./filters.js";
import { showFinding } from "./finding.js";
import { showLayouts } from "./layouts.js";
import { showLegend } from "./legend.js";
import { showPanels } from "./panels.js";
import { showRuns } from "./runlist.js";
import { showSelected } from "./selected.js";
import { clearSelection } from "./selection.js";
import { state, update, watch } from "./state.js";
import { showTheme } from "./theme.js";
import { showTimeline } from "./timeline.js";
import { allTrials, countOf, runs } from "./trials.js";
import { data } from "./unpack.js";

function showHeadings() {
  const { name } = data.space;
  const on = data.datasets.length
    ? ` on ${data.datasets.length > 2 ? `${data.datasets.length} datasets` : data.datasets.join(" and ")}`
    : "";
  document.title = runs.length ? `Where the search went in ‘${name}’${on}` : `The search space ‘${name}’`;
  byId("title").textContent = document.title;
  watch(["layout"], () => {
    const { samples, listed, smallPrint } = state.layout;
    byId("subtitle").textContent = runs.length
      ? `${countOf(allTrials)} in ${counted(runs.length, "run")}`
      : `${listed ? "All" : "A sample of"} ${counted(samples[1] - samples[0], "pipeline")}`;
    byId("quality").textContent = `${smallPrint} Made with pipeemb.`;
  });
}

const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));

for (const element of document.querySelectorAll(".of-runs")) element.hidden = !runs.length;
for (const show of [
  showTheme,
  showHeadings,
  showFinding,
  showLegend,
  showLayouts,
  showPanels,
  showRuns,
  showTimeline,
  showDrawer,
  showFilters,
  showSelected,
  showDetails,
])
  show();
if (runs.length) showCurves();
document.onkeydown = ({ key }) => {
  if (key !== "Escape") return;
  update({ picked: null, previous: null, lasso: false });
  clearSelection();
};

await painted();
document.body.dataset.stage = "ready";

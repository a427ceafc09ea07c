// The views that open under the map, one at a time. Each is built when it is first asked for.

import { button, byId } from "./dom.js";
import { showLearning } from "./learning.js";
import { showParallel } from "./parallel.js";
import { showObjectives, showPlots } from "./plots.js";
import { state, update, watch } from "./state.js";
import { showTable } from "./table.js";
import { hasFront, runs } from "./trials.js";
import { data } from "./unpack.js";

const VIEWS = [
  ["plots", "Parameters", showPlots, data.plotted.length],
  ["parallel", "Parallel coordinates", showParallel, runs.length],
  ["objectives", "Objectives", showObjectives, hasFront],
  ["learning", "Learning curves", showLearning, data.learning],
  ["trials", "Trials", showTable, runs.length],
];

export function showDrawer() {
  for (const [name, title, show] of VIEWS.filter(([, , , applies]) => applies)) {
    const toggle = () => update({ drawer: state.drawer === name ? null : name });
    const [tab, section] = [button(title, toggle, { id: `${name}-tab` }), byId(`${name}-section`)];
    let isBuilt = false;
    byId("tabs").append(tab);
    watch(["drawer"], () => {
      section.hidden = state.drawer !== name;
      tab.ariaPressed = !section.hidden;
      byId("drawer").hidden = !state.drawer;
      if (section.hidden) return;
      if (!isBuilt) show();
      isBuilt = true;
      section.scrollIntoView({ block: "nearest" });
    });
  }
}

// What is under the pointer, on the map or in a plot.

import { breakable, byId, el, fill } from "./dom.js";
import { summaryOf } from "./pipelines.js";
import { state, update } from "./state.js";
import { nameOf, resultOf, trials, trialsAt } from "./trials.js";

const MOST_LINES = 5;

export function showTooltip(point, event, shown) {
  const tooltip = byId("tooltip");
  update({ hovered: point });
  tooltip.hidden = point === null;
  if (point === null) return;
  const lines = trialsAt(point)
    .filter((trial) => shown.includes(trials.run[trial]) && trials.step[trial] <= state.time)
    .slice(0, MOST_LINES)
    .map((trial) => `${nameOf(trial)}: ${resultOf(trial)}`);
  fill(
    tooltip,
    el("b", {}, breakable(summaryOf(point))),
    (lines.length ? lines : ["untried"]).map((line) => el("p", {}, line)),
  );
  const room = document.documentElement.clientWidth - tooltip.offsetWidth - 6;
  const below = event.clientY + 16 + tooltip.offsetHeight < innerHeight;
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 14, room))}px`;
  tooltip.style.top = `${event.clientY + (below ? 16 : -12 - tooltip.offsetHeight)}px`;
}

// The first of the nearest items within reach, and the square of its distance.
export function nearestOf(items, xOf, yOf, [x, y], reach) {
  let [found, least] = [null, reach ** 2];
  for (const item of items) {
    const apart = (xOf(item) - x) ** 2 + (yOf(item) - y) ** 2;
    if (apart < least) [found, least] = [item, apart];
  }
  return [found, least];
}

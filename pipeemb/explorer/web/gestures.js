// What the pointer and the keyboard do on a panel.

import { encloses, fitView } from "./camera.js";
import { byId, el } from "./dom.js";
import { visitsSoFar } from "./paint.js";
import { pointCount, points, summaryOf } from "./pipelines.js";
import { pick, state, update } from "./state.js";
import { resultOf, rowsWith, runs, visits } from "./trials.js";

const REACH = 9;
const CLICK_SLOP = 4;
const KEY_STEP = 24;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

// A tried pipeline wins over the land beneath it.
function pointAt({ camera, shown }, [x, y], reach) {
  let [found, least] = [null, reach ** 2];
  function offer(point) {
    const apart = (camera.xOf(point) - x) ** 2 + (camera.yOf(point) - y) ** 2;
    if (apart <= least && (!state.matches || state.matches[point])) [found, least] = [point, apart];
  }
  for (const visit of visitsSoFar(shown)) offer(visits.point[visit]);
  if (least > (REACH - 2) ** 2) for (let point = 0; point < points.land; point++) offer(point);
  return found;
}

function selectWhere(panel, isInside) {
  const selected = new Uint8Array(pointCount);
  for (let point = 0; point < pointCount; point++)
    selected[point] = isInside(panel.camera.xOf(point), panel.camera.yOf(point));
  update({ selected: selected.includes(1) ? selected : null });
}

function showTooltip(panel, point, event) {
  const tooltip = byId("tooltip");
  update({ hovered: point });
  tooltip.hidden = point === null;
  if (point === null) return;
  const here = rowsWith(visits.point, point).filter(
    (visit) => panel.shown.includes(visits.run[visit]) && visits.step[visit] <= state.time,
  );
  const lines = here
    .slice(0, 5)
    .map((visit) => `${runs[visits.run[visit]].name}, step ${visits.step[visit]}: ${resultOf(visit)}`);
  tooltip.replaceChildren(
    el("b", {}, summaryOf(point)),
    ...(lines.length ? lines : ["not tried"]).map((line) => el("p", {}, line)),
  );
  tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 6)}px`;
  tooltip.style.top = `${Math.min(event.clientY + 16, innerHeight - tooltip.offsetHeight - 6)}px`;
}

export function followPointer(panel, surface) {
  let drag = null;
  const place = (event) => [event.offsetX, event.offsetY];
  surface.onpointerdown = (event) => {
    if (event.button) return;
    surface.setPointerCapture(event.pointerId);
    drag = { start: place(event), last: place(event), moved: false, lasso: state.lasso || event.shiftKey };
  };
  surface.onpointermove = (event) => {
    const [x, y] = place(event);
    showTooltip(panel, drag ? null : pointAt(panel, [x, y], REACH), event);
    if (!drag) return;
    drag.moved ||= Math.hypot(x - drag.start[0], y - drag.start[1]) > CLICK_SLOP;
    if (!drag.moved) return;
    if (drag.lasso) panel.drawLasso([...(panel.lasso.length ? panel.lasso : [drag.start]), [x, y]]);
    else panel.camera.pan(x - drag.last[0], y - drag.last[1]);
    drag.last = [x, y];
  };
  surface.onpointercancel = () => {
    drag = null;
    panel.drawLasso([]);
  };
  surface.onpointerup = (event) => {
    if (drag && !drag.moved) pick(pointAt(panel, place(event), REACH));
    else if (drag?.lasso) selectWhere(panel, (x, y) => encloses(panel.lasso, x, y));
    surface.onpointercancel();
  };
  surface.onpointerleave = () => showTooltip(panel, null);
  surface.onwheel = (event) => {
    event.preventDefault();
    showTooltip(panel, null);
    panel.camera.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)), place(event));
  };
}

export function followKeys(panel, surface) {
  surface.onkeydown = (event) => {
    const { camera } = panel;
    const step = event.shiftKey ? KEY_STEP / 8 : KEY_STEP;
    const actions = {
      "+": () => camera.zoom(1.5),
      "=": () => camera.zoom(1.5),
      "-": () => camera.zoom(1 / 1.5),
      0: fitView,
      Enter: () => pick(pointAt(panel, [camera.width / 2, camera.height / 2], Infinity)),
      s: () => selectWhere(panel, (x, y) => x >= 0 && y >= 0 && x < camera.width && y < camera.height),
    };
    const arrow = ARROWS[event.key];
    const action = arrow
      ? () => camera.pan(arrow[0] * step, arrow[1] * step)
      : actions[event.key === "S" ? "s" : event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };
}

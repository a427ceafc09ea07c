// What the pointer, two fingers and the keyboard do on a panel.

import { encloses, fitView } from "./camera.js";
import { starAt } from "./paths.js";
import { samplesInView, setFilter } from "./selection.js";
import { pick, state } from "./state.js";
import { nearestOf, showTooltip } from "./tooltip.js";
import { trials } from "./trials.js";

const [REACH, FINGER_REACH] = [9, 18];
const CLICK_SLOP = 4;
const KEY_STEP = 24;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

// A star wins over the trials beneath it, and a trial over the samples.
function pointAt(panel, place, reach) {
  const { camera } = panel;
  const star = starAt(camera, panel.shown, place);
  if (star !== null) return star;
  const nearest = (some, within) =>
    nearestOf(
      some,
      (point) => camera.xOf(point),
      (point) => camera.yOf(point),
      place,
      within,
    );
  const [tried, apart] = nearest(
    panel.trials.map((trial) => trials.point[trial]),
    reach,
  );
  return apart <= (REACH - 2) ** 2 ? tried : (nearest(samplesInView(), Math.sqrt(apart))[0] ?? tried);
}

// The outline is kept in the map's coordinates, so it follows the view, and holds on another layout too.
function selectInside({ camera }, corners, label) {
  const [{ layout }, outline] = [camera, corners.map((corner) => camera.placeAt(corner))];
  const holds = (point) => layout.x[point] !== null && encloses(outline, layout.x[point], layout.y[point]);
  setFilter("lasso", { label, layout, outline, holds });
}

export function followPointer(panel, surface) {
  const fingers = new Map();
  let drag = null;
  const place = (event) => [event.offsetX, event.offsetY];

  function pinch(event) {
    const spanOf = ([a, b]) => [
      [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2],
      Math.hypot(a[0] - b[0], a[1] - b[1]) || 1,
    ];
    const [from, before] = spanOf([...fingers.values()]);
    const [to, after] = spanOf([...fingers.set(event.pointerId, place(event)).values()]);
    panel.camera.pan(to[0] - from[0], to[1] - from[1]);
    panel.camera.zoom(after / before, to);
  }

  surface.onpointerdown = (event) => {
    if (event.button) return;
    surface.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, place(event));
    drag =
      fingers.size > 1
        ? null
        : { start: place(event), last: place(event), lasso: state.lasso || event.shiftKey };
    panel.drawLasso([]);
  };
  surface.onpointermove = (event) => {
    const [x, y] = place(event);
    showTooltip(fingers.size ? null : pointAt(panel, [x, y], REACH), event, panel.shown);
    if (fingers.size > 1) pinch(event);
    if (!drag) return;
    fingers.set(event.pointerId, [x, y]);
    drag.moved ||= Math.hypot(x - drag.start[0], y - drag.start[1]) > CLICK_SLOP;
    if (!drag.moved) return;
    if (drag.lasso) panel.drawLasso([...(panel.lasso.length ? panel.lasso : [drag.start]), [x, y]]);
    else panel.camera.pan(x - drag.last[0], y - drag.last[1]);
    drag.last = [x, y];
  };
  surface.onpointercancel = (event) => {
    fingers.delete(event.pointerId);
    drag = null;
    panel.drawLasso([]);
  };
  surface.onpointerup = (event) => {
    if (drag && !drag.moved)
      pick(pointAt(panel, place(event), event.pointerType === "touch" ? FINGER_REACH : REACH));
    else if (drag?.lasso) selectInside(panel, panel.lasso, "lasso");
    surface.onpointercancel(event);
  };
  surface.onpointerleave = () => showTooltip(null);
  surface.onwheel = (event) => {
    event.preventDefault();
    showTooltip(null);
    panel.camera.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)), place(event));
  };
}

export function followKeys(panel, surface) {
  surface.onkeydown = (event) => {
    const { camera } = panel;
    const [step, right, foot] = [
      event.shiftKey ? KEY_STEP / 8 : KEY_STEP,
      camera.width - 1,
      camera.height - 1,
    ];
    const actions = {
      "+": () => camera.zoom(1.5),
      "=": () => camera.zoom(1.5),
      "-": () => camera.zoom(1 / 1.5),
      0: fitView,
      Enter: () => pick(pointAt(panel, [camera.width / 2, camera.height / 2], Infinity)),
      s: () =>
        selectInside(
          panel,
          [
            [1, 1],
            [right, 1],
            [right, foot],
            [1, foot],
          ],
          "in view",
        ),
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

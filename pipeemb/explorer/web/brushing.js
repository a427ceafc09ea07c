// What the pointer does on a chart of trials: it points at one, picks it, or drags a brush.

import { ink, trace } from "./canvas.js";
import { SELECTING } from "./selection.js";
import { pick, runsInView, state, watch } from "./state.js";
import { tone } from "./theme.js";
import { showTooltip } from "./tooltip.js";
import { trials } from "./trials.js";

const SLOP = 4;

// `trialNear` and `onDrag` take pixels. A click on no trial calls `onDrag` with its place alone.
export function followBrush(surface, trialNear, onDrag = () => {}) {
  let drag = null;
  const placeOf = (event) => [event.offsetX, event.offsetY];
  const pointNear = (event) => trials.point[trialNear(placeOf(event))] ?? null;
  surface.onpointerdown = (event) => {
    surface.setPointerCapture(event.pointerId);
    drag = { start: placeOf(event) };
  };
  surface.onpointermove = (event) => {
    showTooltip(drag ? null : pointNear(event), event, runsInView());
    if (!drag) return;
    drag.moved ||= Math.hypot(event.offsetX - drag.start[0], event.offsetY - drag.start[1]) > SLOP;
    if (drag.moved) onDrag(drag.start, placeOf(event));
  };
  surface.onpointerup = (event) => {
    if (drag && !drag.moved && pointNear(event) === null) onDrag(drag.start);
    else if (drag && !drag.moved) pick(pointNear(event));
    drag = null;
  };
  surface.onpointercancel = () => {
    drag = null;
  };
  surface.onpointerleave = () => showTooltip(null);
}

export function paintBrush(context, [left, right], [top, foot]) {
  const corners = [left, right, right, left].map((x, at) => [x, at < 2 ? top : foot]);
  trace(context, corners, true);
  ink(context, `${tone("accent")}22`, tone("accent"), 1.5);
}

// The trials are kept as pixels, as what marks the picked one changes with every move of the pointer.
export function paintOnce(chart, context, paint) {
  const inputs = [chart.width, chart.height, ...[...SELECTING, "colour", "dark"].map((key) => state[key])];
  if (chart.inputs?.every((input, at) => input === inputs[at]))
    return context.putImageData(chart.pixels, 0, 0);
  paint(chart.inputs?.[0] !== chart.width || chart.inputs[1] !== chart.height);
  Object.assign(chart, {
    inputs,
    pixels: context.getImageData(0, 0, chart.canvas.width, chart.canvas.height),
  });
}

export const redrawWithTrials = (charts) =>
  watch([...SELECTING, "colour", "dark", "picked", "hovered"], () => {
    for (const chart of charts) chart.refresh();
  });

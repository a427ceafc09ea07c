// A small chart on a canvas: its frame, its scales and its ticks.

import { freshContext, ink, trace, writeTicks } from "./canvas.js";
import { el, rounded } from "./dom.js";
import { tone } from "./theme.js";

const MARGIN = { left: 42, right: 12, top: 5, foot: 18 };

export function roundTicks([low, high], count = 4) {
  const [least, length] = [Math.min(low, high), Math.abs(high - low) || 1];
  const unit = 10 ** Math.floor(Math.log10(length / count));
  const step = unit * [1, 2, 5, 10].find((lead) => length / (lead * unit) <= count + 0.5);
  const first = Math.ceil(least / step);
  const values = Array.from(
    { length: Math.floor((least + length) / step) - first + 1 },
    (_, at) => (first + at) * step,
  );
  return values.map((value) => [value, rounded(value, 10)]);
}

export class Chart {
  // `paint` is called with the chart, once a frame at most.
  constructor(ariaLabel, paint) {
    this.canvas = el("canvas", { role: "img", ariaLabel });
    this.element = el("div", { className: "chart" }, this.canvas);
    this.paint = paint;
    new ResizeObserver(() => this.refresh()).observe(this.element);
  }

  refresh() {
    this.waiting ??= requestAnimationFrame(() => {
      Object.assign(this, {
        waiting: null,
        width: this.element.clientWidth,
        height: this.element.clientHeight,
      });
      if (this.width && this.height) this.paint(this);
    });
  }

  // Clears the chart and draws its axes. Each has `limits` and `ticks`, as [value, text].
  begin(across, up) {
    const context = freshContext(this.canvas, this.width, this.height);
    const widest = Math.max(0, ...up.ticks.map(([, text]) => context.measureText(text).width));
    const [left, right] = [Math.min(MARGIN.left + 20, widest + 10), this.width - MARGIN.right];
    const [top, foot] = [MARGIN.top, this.height - MARGIN.foot];
    const [[x0, x1], [y0, y1]] = [across.limits, up.limits];
    Object.assign(this, {
      box: { left, right, top, foot },
      xOf: (value) => left + ((value - x0) / (x1 - x0)) * (right - left),
      yOf: (value) => foot - ((value - y0) / (y1 - y0)) * (foot - top),
      valueAt: (x) => x0 + ((x - left) / (right - left)) * (x1 - x0),
    });
    Object.assign(context, { fillStyle: tone("paper") }).fillRect(0, 0, this.width, this.height);
    for (const [value] of up.ticks) {
      trace(context, [
        [left, this.yOf(value)],
        [right, this.yOf(value)],
      ]);
      ink(context, null, tone("rule"));
    }
    trace(context, [
      [left, top],
      [left, foot],
      [right, foot],
    ]);
    ink(context, null, tone("unselected"));
    const placed = (ticks, pixelOf) => ticks.map(([value, text]) => [pixelOf(value), text]);
    writeTicks(context, placed(across.ticks, this.xOf), foot, "below", tone("faint"));
    writeTicks(context, placed(up.ticks, this.yOf), left, "left", tone("faint"));
    Object.assign(this.element.dataset, { x0: this.xOf(0), x1: this.xOf(1) });
    return context;
  }
}

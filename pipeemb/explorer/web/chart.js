// A small chart on a canvas: its frame, its scales and its ticks.

import { freshContext, ink, setTicks, trace, writeTicks } from "./canvas.js";
import { el, rounded } from "./dom.js";
import { tone } from "./theme.js";

const MARGIN = { right: 14, top: 6 };
const WIDEST_TICK = 80;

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

// An axis with a little room beyond these values, and at least two ticks, as one alone gives no scale.
export function axisOver(values) {
  const [low, high] = values.length
    ? [Math.min, Math.max].map((end) => values.reduce((a, b) => end(a, b)))
    : [0, 1];
  const room = 0.07 * (high - low) || 0.05 * Math.abs(low) || 1;
  const limits = [low - room, high + room];
  const series = [3, 4, 5, 8].map((count) => roundTicks(limits, count));
  return { limits, ticks: series.find((ticks) => ticks.length > 1) ?? series[3] };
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
    const placed = ({ ticks, limits: [from, to] }, start, end) =>
      ticks.map(([value, text]) => [start + ((value - from) / (to - from)) * (end - start), text]);
    const [top, right] = [MARGIN.top, this.width - MARGIN.right];
    const left = setTicks(context, placed(up, this.height, top), WIDEST_TICK, true).depth + 10;
    const below = setTicks(context, placed(across, left, right), 0.45 * this.height, false);
    const foot = this.height - Math.max(below.depth, 8) - 8;
    const [[x0, x1], [y0, y1]] = [across.limits, up.limits];
    Object.assign(this, {
      box: { left, right, top, foot },
      xOf: (value) => left + ((value - x0) / (x1 - x0)) * (right - left),
      yOf: (value) => foot - ((value - y0) / (y1 - y0)) * (foot - top),
      heightAt: (y) => y0 + ((foot - y) / (foot - top)) * (y1 - y0),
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
    writeTicks(context, below, foot, tone("faint"));
    writeTicks(context, setTicks(context, placed(up, foot, top), WIDEST_TICK, true), left, tone("faint"));
    Object.assign(this.element.dataset, { x0: this.xOf(0), x1: this.xOf(1) });
    return context;
  }
}

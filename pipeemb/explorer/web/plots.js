// The score against each main parameter. Dragging across a plot brushes it, which narrows the selection.

import { ink, shortened, trace, writeUpwards } from "./canvas.js";
import { Chart, roundTicks } from "./chart.js";
import { colouring } from "./colours.js";
import { asNumber, byId, el, percent, rounded } from "./dom.js";
import { paintRings, paintTrials, spotsOf } from "./marks.js";
import { columnsByName, placeIn } from "./parameters.js";
import { quoted } from "./pipelines.js";
import { SELECTING, setFilter, trialsInView } from "./selection.js";
import { pick, runsInView, state, watch } from "./state.js";
import { tone } from "./theme.js";
import { nearestOf, showTooltip } from "./tooltip.js";
import { direction, measure, trials, trialsAt } from "./trials.js";
import { data } from "./unpack.js";

const [NEAR, SLOP] = [7, 4];

// Trials with no score, or one past the plotted range, lie in a row of their own.
const [bestPlotted, worstPlotted] = measure ? data.plottedLosses : [0, 1];
const beyond = (share) => (measure?.sign ?? 1) * (bestPlotted + share * (worstPlotted - bestPlotted));
const heights = Float64Array.from(measure ? trials.estimate : trials.rank, (loss) =>
  loss === null || loss > worstPlotted ? beyond(1.17) : (measure?.sign ?? 1) * loss,
);
const hasOwnRow = heights.includes(beyond(1.17));
// One number alone gives no scale.
const scoreTicks = [3, 4, 5, 8]
  .map((count) => roundTicks([beyond(-0.06), beyond(1)], count))
  .find((ticks, at) => ticks.length > 1 || at === 3);
const scoreAxis = {
  limits: [beyond(-0.06), beyond(hasOwnRow ? 1.24 : 1.05)].sort((a, b) => a - b),
  ticks: [...scoreTicks, ...(hasOwnRow ? [[beyond(1.17), "worse"]] : [])],
};

class Plot {
  constructor(scale) {
    Object.assign(this, { scale, key: `brush:${scale.name}` });
    this.chart = new Chart(`Score against ${scale.name}`, () => this.paint());
    const share = scale.share ? el("span", {}, ` ${percent(scale.share)}`) : "";
    const title = scale.name + (scale.share ? `: ${percent(scale.share)} of the variation in rank` : "");
    this.element = el("figure", {}, this.chart.element, el("figcaption", { title }, scale.name, share));
    this.isWordy = !scale.ordered && scale.ticks.map(([, text]) => text).join("  ").length > 16;
    if (this.isWordy) this.element.style.setProperty("--least", `${54 + 23 * scale.ticks.length}px`);
    // Trials that share a listed value are spread out, so that their number shows.
    this.across = Float64Array.from(trials.point, (point, trial) => {
      const place = this.placeOf(point);
      const isListed = !scale.ranged || place > 1.01;
      return place + isListed * (this.isWordy ? 0.3 : 0.6) * scale.gap * (((trial * 0.618034) % 1) - 0.5);
    });
    this.followPointer(this.chart.canvas);
  }

  placeOf(point) {
    return placeIn(this.scale, point);
  }

  wordsFor([from, to]) {
    const { name, ranged, values, places } = this.scale;
    const inside = values.filter((_, at) => from <= (places[at] ?? NaN) && places[at] <= to);
    const numbers = ranged ? inside.filter((value) => asNumber(value) !== null) : [];
    const words = inside.slice(numbers.length).map((value) => `=${quoted(value)}`);
    if (numbers.length)
      words.unshift(` ${rounded(Number(numbers[0]))} to ${rounded(Number(numbers.at(-1)))}`);
    return words.map((word) => quoted(name) + word).join(" or ") || `${quoted(name)} with no value`;
  }

  brush(from, to) {
    const span = [from, to].map((x) => this.chart.valueAt(x)).sort((a, b) => a - b);
    const holds = (point) => span[0] <= this.placeOf(point) && this.placeOf(point) <= span[1];
    setFilter(this.key, { label: this.wordsFor(span), span, holds });
  }

  xOf = (trial) => this.chart.xOf(this.across[trial]);
  yOf = (trial) => this.chart.yOf(heights[trial]);

  followPointer(surface) {
    let drag = null;
    const pointNear = (event) =>
      trials.point[nearestOf(trialsInView(), this.xOf, this.yOf, [event.offsetX, event.offsetY], NEAR)[0]] ??
      null;
    surface.onpointerdown = (event) => {
      surface.setPointerCapture(event.pointerId);
      drag = { start: event.offsetX };
    };
    surface.onpointermove = (event) => {
      showTooltip(drag ? null : pointNear(event), event, runsInView());
      if (!drag) return;
      drag.moved ||= Math.abs(event.offsetX - drag.start) > SLOP;
      if (drag.moved) this.brush(drag.start, event.offsetX);
    };
    surface.onpointerup = (event) => {
      if (drag && !drag.moved && pointNear(event) === null) setFilter(this.key, null);
      else if (drag && !drag.moved) pick(pointNear(event));
      drag = null;
    };
    surface.onpointercancel = () => {
      drag = null;
    };
    surface.onpointerleave = () => showTooltip(null);
  }

  // The marks are kept as pixels, as the rings above them change with every move of the pointer.
  paint() {
    const { chart, scale } = this;
    const worded = { limits: scale.limits.map((end) => end - 0.25 * scale.gap), ticks: [] };
    const context = chart.begin(this.isWordy ? worded : scale, scoreAxis);
    const inputs = [chart.width, chart.height, colouring(), ...SELECTING.map((key) => state[key])];
    if (this.inputs?.every((input, at) => input === inputs[at])) context.putImageData(this.pixels, 0, 0);
    else {
      if (this.inputs?.[0] !== chart.width || this.inputs[1] !== chart.height)
        this.spots = spotsOf(this.xOf, this.yOf);
      if (this.isWordy) this.paintWords(context);
      this.paintBrush(context);
      paintTrials(context, trialsInView(), this.spots, chart, 2.8);
      Object.assign(this, {
        inputs,
        pixels: context.getImageData(0, 0, chart.canvas.width, chart.canvas.height),
      });
    }
    const placeOf = (point) => trialsAt(point).map((trial) => [this.xOf(trial), this.yOf(trial)])[0];
    paintRings(context, placeOf, state, 6);
  }

  // Words are too long to stand in a row, so each runs up beside its column, on a stripe that holds both.
  paintWords(context) {
    const { top, foot } = this.chart.box;
    const width = this.chart.xOf(this.scale.gap) - this.chart.xOf(0);
    this.scale.ticks.forEach(([place, text], at) => {
      const left = this.chart.xOf(place) - 0.75 * width;
      context.fillStyle = `${tone("faint")}18`;
      if (at % 2 === 0) context.fillRect(left, top, width, foot - top + 18);
      const start = [left + Math.max(6, 0.6 * width - 8), foot + 16];
      writeUpwards(context, shortened(context, text, foot - top + 14), start, tone("faint"), "left");
    });
  }

  paintBrush(context) {
    const { left, right, top, foot } = this.chart.box;
    const ends = state.filters
      .get(this.key)
      ?.span.map((at) => Math.min(right, Math.max(left, this.chart.xOf(at))));
    if (!ends) return;
    trace(
      context,
      [
        [ends[0], top],
        [ends[1], top],
        [ends[1], foot],
        [ends[0], foot],
      ],
      true,
    );
    ink(context, `${tone("accent")}14`, tone("accent"), 1.5);
  }
}

export function showPlots() {
  const plots = data.plotted.map(({ name, share }) => new Plot({ ...columnsByName.get(name), share }));
  byId("plots-note").textContent =
    `${measure ? `${measure.metric} (${direction(measure)})` : "Rank within its run"} against each main parameter. Drag across one to select.`;
  byId("plots").append(...plots.map(({ element }) => element));
  watch([...SELECTING, "colour", "dark", "picked", "hovered"], () => {
    for (const { chart } of plots) chart.refresh();
  });
}

// Parallel coordinates: an axis for each parameter and result, and a line for each trial.

import { followBrush, paintBrush, paintOnce, redrawWithTrials } from "./brushing.js";
import {
  freshContext,
  ink,
  LINE,
  linesOf,
  setTicks,
  trace,
  widestOf,
  writeLines,
  writeTicks,
} from "./canvas.js";
import { Chart } from "./chart.js";
import { byId, el } from "./dom.js";
import { columnsByName, triedColumns } from "./parameters.js";
import { brush, brushOn, objectiveScale, parameterScale, scoreScale } from "./scales.js";
import { SELECTING } from "./selection.js";
import { watch } from "./state.js";
import { paintPickedStrands, paintStrands, strandNear, thinningNote } from "./strands.js";
import { tone } from "./theme.js";
import { hasFront } from "./trials.js";
import { data } from "./unpack.js";

const FIRST_AXES = 8;
const [TITLE_WIDTH, BRUSH_REACH] = [84, 14];

class Parallel {
  constructor(scales) {
    this.chart = new Chart("Parallel coordinates of the trials", () => this.paint());
    this.element = el("figure", {}, this.chart.element);
    this.show(scales);
    followBrush(
      this.chart.canvas,
      (place) => (this.axisNear(place, 4) ? null : strandNear(this.cornersOf, place)),
      (from, to) => {
        const axis = this.axisNear(from, BRUSH_REACH);
        if (axis) brush(axis.scale, ...(to ? [from, to] : []).map(([, y]) => axis.placeAt(y)));
      },
    );
  }

  // Each axis has room at its left for its ticks, and above for its name.
  show(scales) {
    const ruler = freshContext(el("canvas"), 1, 1);
    this.axes = scales.map((scale) => {
      const title = linesOf(ruler, scale.name, TITLE_WIDTH);
      const widest = widestOf(
        ruler,
        scale.ticks.map(([, text]) => text),
      );
      return { scale, title, half: widestOf(ruler, title) / 2, widest };
    });
    let before = 0;
    for (const axis of this.axes) {
      axis.room = Math.max(axis.widest + 18, axis.half + before + 8);
      before = axis.half;
    }
    this.least = this.axes.reduce((sum, { room }) => sum + room, before + 6);
    this.element.style.setProperty("--least", `${this.least}px`);
    this.chart.inputs = null;
    this.chart.refresh();
  }

  arrange() {
    const { axes, chart } = this;
    const [top, foot] = [10 + LINE * Math.max(...axes.map(({ title }) => title.length)), chart.height - 6];
    let x = 0;
    axes.forEach((axis, at) => {
      const [low, high] = axis.scale.limits;
      x += axis.room + (at ? (chart.width - this.least) / (axes.length - 1) : 0);
      Object.assign(axis, {
        x,
        yOf: (place) => foot - ((place - low) / (high - low)) * (foot - top),
        placeAt: (y) => low + ((foot - y) / (foot - top)) * (high - low),
      });
    });
    const spots = axes.map(({ scale, x, yOf }) => [scale.name, [x, yOf(0), yOf(1)]]);
    chart.element.dataset.axes = JSON.stringify(Object.fromEntries(spots));
    return [top, foot];
  }

  axisNear = ([across], reach) => this.axes.find(({ x }) => Math.abs(x - across) <= reach);
  cornersOf = (trial) =>
    this.axes
      .map(({ scale, x, yOf }) => [x, yOf(scale.at(trial, 0.25))])
      .filter(([, y]) => Number.isFinite(y));

  paint() {
    const [{ chart, axes }, [top, foot]] = [this, this.arrange()];
    const context = freshContext(chart.canvas, chart.width, chart.height);
    paintOnce(chart, context, () => paintStrands(context, this.cornersOf));
    paintPickedStrands(context, this.cornersOf);
    for (const { scale, title, x, yOf } of axes) {
      trace(context, [
        [x, top],
        [x, foot],
      ]);
      ink(context, null, tone("ink"));
      const ends = brushOn(scale)?.map((place) => Math.min(foot, Math.max(top, yOf(place))));
      if (ends) paintBrush(context, [x - 6, x + 6], ends);
      const ticks = scale.ticks.map(([place, text]) => [yOf(place), text]);
      writeTicks(context, { ...setTicks(context, ticks, Infinity, true, true), halo: true }, x, tone("ink"));
      writeLines(context, title, [x, top - 6 - (title.length * LINE) / 2], tone("ink"));
    }
  }
}

export function showParallel() {
  const leading = data.plotted.map(({ name }) => columnsByName.get(name));
  const ordered = [...new Set([...leading, ...triedColumns()])];
  const [drawn, rest] = [ordered.slice(0, FIRST_AXES), ordered.slice(FIRST_AXES)];
  const results = hasFront ? data.objectives.map(objectiveScale) : [scoreScale()];
  const scales = () => [...results, ...drawn.map((column) => parameterScale(column, true))];
  const [parallel, thinning] = [new Parallel(scales()), el("span")];
  const adder = el(
    "select",
    { ariaLabel: "Add a parameter", hidden: !rest.length },
    el("option", { value: "" }, "Add a parameter"),
    rest.map(({ name }) => el("option", { value: name }, name)),
  );
  adder.onchange = () => {
    drawn.unshift(columnsByName.get(adder.value));
    adder.selectedOptions[0].remove();
    parallel.show(scales());
  };
  byId("parallel-note").append("Each line is a trial. Drag along an axis to select.", thinning, adder);
  byId("parallel").append(parallel.element);
  redrawWithTrials([parallel.chart]);
  watch(SELECTING, () => {
    thinning.textContent = thinningNote();
  });
}

// The score against each main parameter, and objective against objective. Dragging across one selects.

import { followBrush, paintBrush, paintOnce, redrawWithTrials } from "./brushing.js";
import { Chart } from "./chart.js";
import { asNumber, breakable, byId, el, percent } from "./dom.js";
import { paintRings, paintTrials, spotsOf } from "./marks.js";
import { columnsByName } from "./parameters.js";
import { brush, brushOn, objectiveScale, parameterScale, scoreScale } from "./scales.js";
import { trialsInView } from "./selection.js";
import { state } from "./state.js";
import { tone } from "./theme.js";
import { nearestOf } from "./tooltip.js";
import { allTrials, trials, trialsAt } from "./trials.js";
import { data } from "./unpack.js";

const NEAR = 7;
const WORD_ROOM = 24; // for a word that stands upright in two lines

class Plot {
  constructor(across, up, ...caption) {
    Object.assign(this, { across, up, places: Float64Array.from(allTrials, (trial) => across.at(trial)) });
    this.chart = new Chart(`${up.name} against ${across.name}`, () => this.paint());
    this.element = el("figure", {}, this.chart.element, el("figcaption", {}, ...caption));
    this.isWordy = across.ticks.length > 2 && across.ticks.every(([, text]) => asNumber(text) === null);
    if (this.isWordy) this.element.style.setProperty("--least", `${60 + WORD_ROOM * across.ticks.length}px`);
    followBrush(
      this.chart.canvas,
      (place) => nearestOf(trialsInView(), this.xOf, this.yOf, place, NEAR)[0],
      (from, to) => brush(across, ...(to ? [from, to] : []).map(([x]) => this.chart.valueAt(x))),
    );
  }

  xOf = (trial) => this.chart.xOf(this.places[trial]);
  yOf = (trial) => this.chart.yOf(this.up.at(trial));

  paint() {
    const { chart, across, up } = this;
    const context = chart.begin(across, up);
    const { left, right, top, foot } = chart.box;
    paintOnce(chart, context, (isResized) => {
      if (isResized) this.spots = spotsOf(this.xOf, this.yOf);
      if (this.isWordy) this.paintColumns(context);
      const ends = brushOn(across)?.map((at) => Math.min(right, Math.max(left, chart.xOf(at))));
      if (ends) paintBrush(context, ends, [top, foot]);
      paintTrials(context, trialsInView(), this.spots, chart, 3.2);
    });
    const placeOf = (point) => trialsAt(point).map((trial) => [this.xOf(trial), this.yOf(trial)])[0];
    paintRings(context, placeOf, state, 6);
  }

  // Every other word's marks stand on a stripe that runs down to the word.
  paintColumns(context) {
    const [{ top }, centres] = [this.chart.box, this.across.ticks.map(([place]) => this.chart.xOf(place))];
    const width = centres[1] - centres[0];
    context.fillStyle = `${tone("faint")}18`;
    for (const x of centres.filter((_, at) => at % 2 === 0))
      context.fillRect(x - width / 2, top, width, this.chart.height);
  }
}

function addPlots(id, plots, note) {
  byId(`${id}-note`).textContent = `${note} Drag across one to select.`;
  byId(id).append(...plots.map(({ element }) => element));
  redrawWithTrials(plots.map(({ chart }) => chart));
}

export function showPlots() {
  const score = scoreScale();
  const plots = data.plotted.map(({ name, share }) => {
    const title = "Its share of the variation in rank";
    const caption = [breakable(name), share && el("span", { title }, ` ${percent(share)}`)];
    return new Plot(parameterScale(columnsByName.get(name)), score, ...caption.map((each) => each || null));
  });
  addPlots("plots", plots, `${score.title} against each main parameter.`);
}

export function showObjectives() {
  const scales = data.objectives.map(objectiveScale);
  const plots = scales.flatMap((up, at) =>
    scales
      .slice(at + 1)
      .map((across) => new Plot(across, up, `↑ ${up.title}`, el("br"), `→ ${across.title}`)),
  );
  const count = trials.front.filter(Boolean).length;
  addPlots(
    "objectives",
    plots,
    `Diamonds mark the ${count} trials that no other of their task beats on every objective.`,
  );
}

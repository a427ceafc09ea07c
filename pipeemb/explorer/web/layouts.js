// Choosing the map: one of the layouts that the page was sent, or the trials by any two parameters.

import { byId, el } from "./dom.js";
import { columnsByName, pointCount, triedColumns } from "./parameters.js";
import { parameterScale, scatterOf } from "./scales.js";
import { state, update, watch } from "./state.js";
import { data } from "./unpack.js";

const BY_PARAMETERS = "two parameters";
const SIDES = [4 / 3, 1];

const pairOf = ({ regions }) =>
  regions.length === 1 && regions[0].axes.length && regions[0].axes.every((axis) => axis?.parameter)
    ? regions[0].axes.map(({ parameter }) => parameter)
    : null;

// Terrain and culled ground are worked out in Python, so only the layouts that were sent have them.
function layoutBy(names) {
  const sent = data.layouts.flatMap((layout) => [layout, layout.further ?? []].flat());
  const same = sent.find((layout) => String(pairOf(layout)) === String(names));
  if (same) return same;
  const [across, up] = names.map((name, way) => {
    const { limits, ticks, placeOf, spreadAt } = parameterScale(columnsByName.get(name), true);
    const onMap = (place) => ((place - limits[0]) / (limits[1] - limits[0])) * SIDES[way];
    const positions = Array.from({ length: pointCount }, (_, point) => {
      const position = onMap(placeOf(point) + 0.8 * spreadAt(placeOf(point)) * scatterOf(point, way));
      return position >= 0 && position <= SIDES[way] ? position : null;
    });
    return { positions, label: name, parameter: name, ticks: ticks.map(([at, text]) => [onMap(at), text]) };
  });
  const onBoth = ({ positions }, other) =>
    positions.map((at, point) => (other.positions[point] === null ? null : at));
  const outline = [0, 1, 1, 0].map((right, corner) => [right * SIDES[0], corner < 2 ? 0 : SIDES[1]]);
  return {
    ...data.layouts[0],
    name: BY_PARAMETERS,
    smallPrint: `Equal values are spread a little. For terrain and culled ground on these axes, give explore --axes ${names}.`,
    x: onBoth(across, up),
    y: onBoth(up, across),
    regions: [{ name: "", outline, axes: [across, up] }],
    islands: [{ name: "", region: "", outline }],
    parts: [],
    reaches: [],
    ...{ further: null, grid: null, terrain: null },
  };
}

export function showLayouts() {
  const [chooser, axes] = [byId("layout"), [byId("across"), byId("up")]];
  const first = pairOf(data.layouts[0]);
  const known = [
    ...(first ?? []),
    ...data.plotted.map(({ name }) => name),
    ...triedColumns().map(({ name }) => name),
  ];
  const names = [...new Set(known)].filter((name) => columnsByName.has(name));
  const choose = (layout) => update({ layout, view: { x: 0, y: 0, zoom: 1 } });
  const chosenPair = () => layoutBy(axes.map(({ value }) => value));
  const titles = [...data.layouts.map(({ name }) => name), ...(names[1] && !first ? [BY_PARAMETERS] : [])];
  chooser.append(...titles.map((title) => el("option", {}, title)));
  chooser.parentElement.hidden = titles.length < 2;
  chooser.onchange = () => choose(data.layouts[chooser.selectedIndex] ?? chosenPair());
  axes.forEach((select, way) => {
    select.append(...names.map((name) => el("option", { value: name }, name)));
    select.selectedIndex = way;
    select.onchange = () => choose(chosenPair());
  });
  watch(["layout"], () => {
    const pair = pairOf(state.layout);
    byId("axes").hidden = !pair;
    pair?.forEach((value, way) => {
      axes[way].value = value;
    });
  });
}

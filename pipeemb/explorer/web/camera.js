// Between the map's coordinates and a panel's pixels. All panels share one view.

import { state, update } from "./state.js";

const NAME_ROOM = 20;
const [LEAST_ZOOM, MOST_ZOOM] = [0.5, 500];

export function extentOf(corners) {
  return [0, 1].map((axis) => {
    const values = corners.map((corner) => corner[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return { low, high, middle: (low + high) / 2, length: high - low };
  });
}

// Pixels at the left and at the foot, for the axes of a lone region: more where its ticks are words.
export function axisRoom({ regions }) {
  if (regions.length > 1 || !regions[0].axes.length) return regions[0].axes.length ? [50, 26] : [0, 0];
  const views = [regions, state.layout.regions, state.layout.further?.regions ?? regions]; // which must line up
  const [across, up] = [0, 1].map((way) =>
    views.map(([{ axes }]) => (axes[way]?.ticks ?? []).map(([, text]) => text.length)),
  );
  const longest = (lengths) => Math.max(0, ...lengths.flat());
  const isCrowded = across.some((lengths) => lengths.reduce((a, b) => a + b, 0) > 90); // so its words stand upright
  return [Math.min(96, 26 + 6 * longest(up)), isCrowded ? 96 : longest(across) > 9 ? 44 : 32];
}

export class Camera {
  constructor(layout, width, height) {
    const [across, up] = extentOf(layout.regions.flatMap(({ outline }) => outline));
    const [left, foot] = axisRoom(layout);
    const margin = layout.regions.some(({ name }) => name) ? NAME_ROOM : 10;
    const fit = Math.min(
      (width - 2 * Math.min(margin, width / 40) - left) / across.length,
      (height - 2 * margin - foot) / up.length,
    );
    Object.assign(this, { layout, width, height, x: layout.x, y: layout.y });
    this.scale = Math.max(fit, 1e-3) * state.view.zoom;
    this.left = (width + left * state.view.zoom) / 2 - (across.middle + state.view.x) * this.scale;
    this.top = (height - foot * state.view.zoom) / 2 + (up.middle + state.view.y) * this.scale;
  }

  placeAt([x, y]) {
    return [(x - this.left) / this.scale, (this.top - y) / this.scale];
  }

  along(outline) {
    return outline.map(([x, y]) => this.at(x, y));
  }

  at(x, y) {
    return [this.left + x * this.scale, this.top - y * this.scale];
  }

  xOf(point) {
    return this.left + (this.x[point] ?? NaN) * this.scale;
  }

  yOf(point) {
    return this.top - this.y[point] * this.scale;
  }

  of(point) {
    return [this.xOf(point), this.yOf(point)];
  }

  sees(point) {
    const x = this.xOf(point);
    const y = this.yOf(point);
    return x >= 0 && x < this.width && y >= 0 && y < this.height;
  }

  pan(right, down) {
    const { x, y, zoom } = state.view;
    update({ view: { x: x - right / this.scale, y: y + down / this.scale, zoom } });
  }

  // The place under the given pixel stays there.
  zoom(factor, [x, y] = [this.width / 2, this.height / 2]) {
    const zoom = Math.min(MOST_ZOOM, Math.max(LEAST_ZOOM, state.view.zoom * factor));
    const pull = (1 - state.view.zoom / zoom) / this.scale;
    update({
      view: {
        x: state.view.x + (x - this.width / 2) * pull,
        y: state.view.y - (y - this.height / 2) * pull,
        zoom,
      },
    });
  }
}

export const fitView = () => update({ view: { x: 0, y: 0, zoom: 1 } });

export function encloses(polygon, x, y) {
  let inside = false;
  for (let at = 0, before = polygon.length - 1; at < polygon.length; before = at++) {
    const a = polygon[at];
    const b = polygon[before];
    if (a[1] > y !== b[1] > y && x < a[0] + ((b[0] - a[0]) * (y - a[1])) / (b[1] - a[1])) inside = !inside;
  }
  return inside;
}

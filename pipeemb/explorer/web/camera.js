// Between the map's coordinates and a panel's pixels. All panels share one view.

import { points } from "./pipelines.js";
import { state, update } from "./state.js";
import { data } from "./unpack.js";

const NAME_ROOM = 26;
const [LEAST_ZOOM, MOST_ZOOM] = [0.5, 500];

const extent = [0, 1].map((axis) => {
  const values = data.regions.flatMap(({ outline }) => outline.map((corner) => corner[axis]));
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return { middle: (low + high) / 2, length: high - low };
});

export class Camera {
  constructor(width, height) {
    const fit = Math.min(
      (width - 2 * NAME_ROOM) / extent[0].length,
      (height - 2 * NAME_ROOM) / extent[1].length,
    );
    Object.assign(this, { width, height, scale: Math.max(fit, 1) * state.view.zoom });
    this.left = width / 2 - (extent[0].middle + state.view.x) * this.scale;
    this.top = height / 2 + (extent[1].middle + state.view.y) * this.scale;
  }

  at(x, y) {
    return [this.left + x * this.scale, this.top - y * this.scale];
  }

  xOf(point) {
    return this.left + points.x[point] * this.scale;
  }

  yOf(point) {
    return this.top - points.y[point] * this.scale;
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

export function centreOn(point) {
  update({
    view: { ...state.view, x: points.x[point] - extent[0].middle, y: points.y[point] - extent[1].middle },
  });
}

export function encloses(polygon, x, y) {
  let inside = false;
  for (let at = 0, before = polygon.length - 1; at < polygon.length; before = at++) {
    const a = polygon[at];
    const b = polygon[before];
    if (a[1] > y !== b[1] > y && x < a[0] + ((b[0] - a[0]) * (y - a[1])) / (b[1] - a[1])) inside = !inside;
  }
  return inside;
}

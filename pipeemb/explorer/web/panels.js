// The map, or two of them side by side, and its tools.

import { Camera, centreOn, fitView } from "./camera.js";
import { byId, el } from "./dom.js";
import { followKeys, followPointer } from "./gestures.js";
import { labelsFor } from "./labels.js";
import { paintLand, paintPointer, paintSearches } from "./paint.js";
import { runsOnSide, state, update, watch } from "./state.js";
import { data } from "./unpack.js";

const LAYERS = ["land", "searches", "pointer"];

class Panel {
  constructor(side) {
    Object.assign(this, { side, lasso: [], stale: null });
    this.canvases = Object.fromEntries(LAYERS.map((layer) => [layer, el("canvas", { className: layer })]));
    this.names = el("div", { className: "names" });
    this.chooser = el(
      "select",
      { ariaLabel: side ? "Right map" : "Left map" },
      data.strategies.map((name, value) => el("option", { value }, name)),
    );
    this.chooser.onchange = () => update({ sides: state.sides.with(side, Number(this.chooser.value)) });
    const { searches, pointer } = this.canvases;
    Object.assign(pointer, { tabIndex: 0, role: "application", ariaLabel: "Map of the search space" });
    pointer.setAttribute("aria-describedby", "keys");
    this.element = el("div", { className: "panel" }, searches, this.names, pointer, this.chooser);
    followPointer(this, pointer);
    followKeys(this, pointer);
    new ResizeObserver(() => this.refresh("land")).observe(this.element);
  }

  get shown() {
    return runsOnSide(this.side);
  }

  // Made again after each change, as input can arrive faster than frames are drawn.
  get camera() {
    this.latestCamera ??= new Camera(this.element.clientWidth, this.element.clientHeight);
    return this.latestCamera;
  }

  drawLasso(corners) {
    this.lasso = corners;
    this.refresh("pointer");
  }

  // Redraws this layer and those above it, once a frame at most.
  refresh(layer) {
    this.latestCamera = null;
    if (this.stale === null) requestAnimationFrame(() => this.draw());
    this.stale = Math.min(this.stale ?? Infinity, LAYERS.indexOf(layer));
  }

  context(layer) {
    const [canvas, { width, height }] = [this.canvases[layer], this.camera];
    const ratio = Math.min(devicePixelRatio, 2);
    Object.assign(canvas, { width: Math.round(width * ratio), height: Math.round(height * ratio) });
    const context = canvas.getContext("2d", { willReadFrequently: layer !== "pointer" });
    context.scale(ratio, ratio);
    return context;
  }

  draw() {
    const { stale, camera, shown } = this;
    this.stale = null;
    if (!camera.width || !camera.height) return;
    if (stale < 1) {
      paintLand(this.context("land"), camera, shown);
      this.names.replaceChildren(...labelsFor(camera, shown));
      Object.assign(this.element.dataset, { left: camera.left, top: camera.top, scale: camera.scale });
    }
    if (stale < 2) {
      const context = this.context("searches");
      context.drawImage(this.canvases.land, 0, 0, camera.width, camera.height);
      paintSearches(context, camera, shown);
    }
    paintPointer(this.context("pointer"), camera, this.lasso);
  }
}

export function showPanels() {
  const panels = [new Panel(0), new Panel(1)];
  const refresh = (layer) => () => {
    for (const panel of panels) panel.refresh(layer);
  };
  byId("panels").append(...panels.map(({ element }) => element));
  watch(["sides"], () => {
    panels[1].element.hidden = !state.sides;
    byId("split").ariaPressed = Boolean(state.sides);
    for (const { chooser, side } of panels)
      Object.assign(chooser, { hidden: !state.sides, value: state.sides?.[side] });
  });
  watch(["view", "colour", "shown", "sides", "matches", "selected"], refresh("land"));
  watch(["time"], refresh("searches"));
  watch(["picked", "hovered"], refresh("pointer"));
  watch(
    ["picked"],
    () => state.picked === null || panels[0].camera.sees(state.picked) || centreOn(state.picked),
  );
  watch(["lasso"], () => {
    byId("lasso").ariaPressed = state.lasso;
    byId("panels").classList.toggle("lassoing", state.lasso);
  });
  byId("lasso").onclick = () => update({ lasso: !state.lasso });
  byId("split").hidden = data.strategies.length < 2;
  byId("split").onclick = () => update({ sides: state.sides ? null : [0, 1] });
  byId("zoom-in").onclick = () => panels[0].camera.zoom(1.5);
  byId("zoom-out").onclick = () => panels[0].camera.zoom(1 / 1.5);
  byId("zoom-reset").onclick = fitView;
}

// The map, or two of them side by side, and its tools.

import { Camera, fitView } from "./camera.js";
import { freshContext, ink, trace } from "./canvas.js";
import { colouringOf } from "./colours.js";
import { byId, el } from "./dom.js";
import { followKeys, followPointer } from "./gestures.js";
import { paintGround } from "./ground.js";
import { labelsFor } from "./labels.js";
import { paintRings, paintTrials, spotsOf } from "./marks.js";
import { paintPaths } from "./paths.js";
import { ofRuns, SELECTING, trialsInView } from "./selection.js";
import { runsOnSide, showSides, state, tickedStrategies, update, watch } from "./state.js";
import { tone } from "./theme.js";
import { reachesAt, trials } from "./trials.js";
import { data } from "./unpack.js";

const LAYERS = ["land", "searches", "pointer"];
const ROOM_FOR_TWO = 860; // in pixels

class Panel {
  constructor(side) {
    Object.assign(this, { side, lasso: [], stale: null, culling: null });
    this.canvases = Object.fromEntries(LAYERS.map((layer) => [layer, el("canvas", { className: layer })]));
    this.names = el("div", { className: "names" });
    this.chooser = el(
      "select",
      { ariaLabel: side ? "Right map" : "Left map" },
      data.strategies.map((name, value) => el("option", { value }, name)),
    );
    this.chooser.onchange = () => showSides(state.sides.with(side, Number(this.chooser.value)));
    const { searches, pointer } = this.canvases;
    Object.assign(pointer, { tabIndex: 0, role: "application", ariaLabel: "Map of the search space" });
    pointer.setAttribute("aria-describedby", "keys");
    this.element = el("div", { className: "panel" }, searches, this.names, pointer);
    this.holder = el("div", { className: "side" }, this.chooser, this.element);
    followPointer(this, pointer);
    followKeys(this, pointer);
    new ResizeObserver(() => this.refresh("land")).observe(this.element);
  }

  get shown() {
    return runsOnSide(this.side);
  }

  // Unless it shows another strategy, the second panel is the layout's further view.
  get layout() {
    return (this.side && !state.sides && state.layout.further) || state.layout;
  }

  get trials() {
    return state.sides ? ofRuns(trialsInView(), this.shown) : trialsInView();
  }

  // Made again after each change, as input can arrive faster than frames are drawn.
  get camera() {
    this.latestCamera ??= new Camera(this.layout, this.element.clientWidth, this.element.clientHeight);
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

  draw() {
    const { stale, camera, shown } = this;
    const contextOf = (layer) =>
      freshContext(this.canvases[layer], camera.width, camera.height, layer !== "pointer");
    this.stale = null;
    if (!camera.width || !camera.height) return;
    const reaches = reachesAt(shown, state.time);
    if (stale < 1 || this.culling !== reaches.join() || (stale < 2 && state.samples)) {
      this.culling = reaches.join();
      const pointOf = trials.point;
      this.spots = spotsOf(
        (trial) => camera.xOf(pointOf[trial]),
        (trial) => camera.yOf(pointOf[trial]),
      );
      paintGround(contextOf("land"), camera, reaches, colouringOf(shown));
      this.names.replaceChildren(...labelsFor(camera, reaches, shown));
      Object.assign(this.element.dataset, { left: camera.left, top: camera.top, scale: camera.scale });
    }
    if (stale < 2) {
      const context = contextOf("searches");
      context.drawImage(this.canvases.land, 0, 0, camera.width, camera.height);
      paintTrials(
        context,
        this.trials,
        this.spots,
        camera,
        Math.min(5, 1.4 + Math.min(camera.width, 1.3 * camera.height) / 170),
        shown,
      );
      paintPaths(context, camera, shown);
    }
    this.paintPointer(contextOf("pointer"));
  }

  paintPointer(context) {
    const [{ camera }, kept] = [this, state.filters.get("lasso")];
    paintRings(context, (point) => camera.x[point] !== null && camera.of(point), state, 9);
    const outline = kept?.layout === camera.layout ? camera.along(kept.outline) : [];
    trace(context, this.lasso.length ? this.lasso : outline, true);
    ink(context, `${tone("accent")}14`, tone("accent"), 1.5);
  }
}

function toggleSides() {
  const ticked = [...new Set([...tickedStrategies(), 0, 1])];
  if (state.sides) update({ sides: null });
  else showSides(ticked.slice(0, 2));
}

function reveal(camera, point) {
  if (point === null || camera.x[point] === null || camera.sees(point)) return;
  camera.pan(camera.width / 2 - camera.xOf(point), camera.height / 2 - camera.yOf(point));
}

export function showPanels() {
  const panels = [new Panel(0), new Panel(1)];
  const refresh = (layer) => () => {
    for (const panel of panels) panel.refresh(layer);
  };
  byId("panels").append(...panels.map(({ holder }) => holder));
  // Where a further view would leave both maps small, the menu of axes offers it instead.
  function arrange() {
    const { clientWidth: width, clientHeight: height, classList } = byId("panels");
    const isStacked = classList.toggle("stacked-maps", width < 1.25 * height);
    const hasRoom = (isStacked ? height : width) >= ROOM_FOR_TWO;
    panels[1].holder.hidden = !state.sides && !(state.layout.further && hasRoom);
  }
  new ResizeObserver(() => requestAnimationFrame(arrange)).observe(byId("panels"));
  watch(["sides", "layout"], () => {
    arrange();
    byId("split").ariaPressed = Boolean(state.sides);
    for (const { chooser, side } of panels)
      Object.assign(chooser, { hidden: !state.sides, value: state.sides?.[side] });
  });
  watch(
    ["view", "colour", "layout", "terrain", "samples", "dark", "pool", "shown", "sides"],
    refresh("land"),
  );
  watch(SELECTING, refresh("searches"));
  watch(["picked", "hovered"], refresh("pointer"));
  watch(["picked"], () => reveal(panels[0].camera, state.picked));
  watch(["lasso"], () => {
    byId("lasso").ariaPressed = state.lasso;
    byId("panels").classList.toggle("lassoing", state.lasso);
  });
  byId("lasso").onclick = () => update({ lasso: !state.lasso });
  byId("split").hidden = data.strategies.length < 2;
  byId("split").onclick = toggleSides;
  byId("zoom-in").onclick = () => panels[0].camera.zoom(1.5);
  byId("zoom-out").onclick = () => panels[0].camera.zoom(1 / 1.5);
  byId("zoom-reset").onclick = fitView;
}

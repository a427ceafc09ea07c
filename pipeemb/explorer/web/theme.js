// Light and dark. The styles hold the page's colours, and these are the canvases'.

import { byId } from "./dom.js";
import { state, update, watch } from "./state.js";
import { data } from "./unpack.js";

// Each is [light, dark].
const TONES = {
  paper: ["#ffffff", "#14181d"],
  ink: ["#1f2933", "#e6eaee"],
  faint: ["#5c6773", "#9aa6b2"],
  rule: ["#e6eaee", "#2a323b"],
  accent: ["#0068a3", "#6cb8ea"],
  halo: ["#3a202866", "#14181d99"], // round a trial, so that it shows on ground of its own shade
  shore: ["#86abd0", "#4d6f91"],
  region: ["#eef5fc", "#1d2935"],
  island: ["#ffffff", "#243342"],
  culled: ["#e6e6e6", "#383838"],
  culledShore: ["#b5b5b5", "#666666"],
  sample: ["#aecbe8", "#46688a"],
  unselected: ["#b4bcc6", "#5b6672"],
  unused: ["#8b95a1", "#77828e"],
  keptByAll: ["#c4e6b4", "#33532b"],
  keptBySome: ["#fbf1a9", "#5e5524"],
  terrain: [data.terrainRamp, ["#3fb3a4", "#26807d", "#1f545c", "#1f323d", "#1c232b"]],
};

export const tone = (name) => TONES[name][Number(state.dark)];

export function showTheme() {
  byId("theme").onclick = () => update({ dark: !state.dark });
  matchMedia("(prefers-color-scheme: dark)").onchange = ({ matches }) => update({ dark: matches });
  watch(["dark"], () => {
    document.documentElement.style.colorScheme = state.dark ? "dark" : "light";
    byId("theme").ariaPressed = state.dark;
  });
}

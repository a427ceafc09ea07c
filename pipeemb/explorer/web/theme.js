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
  stripe: ["#bdbdbd", "#6a6a6a"],
  keptByAll: ["#d3edc6", "#24401f"],
  keptBySome: ["#fcf4bd", "#47401b"],
  markOfAll: ["#1e7b34", "#7ddc8c"],
  markOfSome: ["#b97a00", "#f2c94c"],
  markOfNone: ["#6b6b6b", "#a6a6a6"],
  terrain: [data.terrainRamp, ["#1f6f68", "#1b5658", "#1b404a", "#1c2e38", "#1c232b"]],
};

export const tone = (name) => TONES[name][Number(state.dark)];

// A notebook's frame, or a browser's settings, may forbid storage.
function remembered(choice) {
  try {
    if (choice) localStorage.setItem("pipeemb-theme", choice);
    return localStorage.getItem("pipeemb-theme");
  } catch {
    return null;
  }
}

export function showTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.onchange = () => update({ dark: remembered() ? remembered() === "dark" : system.matches });
  system.onchange();
  byId("theme").onclick = () => {
    update({ dark: !state.dark });
    remembered(state.dark ? "dark" : "light");
  };
  watch(["dark"], () => {
    document.documentElement.style.colorScheme = state.dark ? "dark" : "light";
    byId("theme").ariaPressed = state.dark;
  });
}

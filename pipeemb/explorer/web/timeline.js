// Replaying the searches.

import { byId } from "./dom.js";
import { state, update, watch } from "./state.js";
import { lastStep, runs } from "./trials.js";

const REPLAY_MILLISECONDS = Math.min(12000, 250 * lastStep);

export function showTimeline() {
  const [slider, play] = [byId("time"), byId("play")];
  let frame = null;

  function pause() {
    cancelAnimationFrame(frame);
    frame = null;
    play.textContent = "Play";
  }

  function replay() {
    const [from, began] = [state.time < lastStep ? state.time : 0, performance.now()];
    play.textContent = "Pause";
    (function advance() {
      const steps = (lastStep * (performance.now() - began)) / REPLAY_MILLISECONDS;
      update({ time: Math.min(lastStep, from + Math.floor(steps)) });
      if (state.time < lastStep) frame = requestAnimationFrame(advance);
      else pause();
    })();
  }

  byId("timeline").hidden = !runs.some(({ ordered }) => ordered);
  slider.max = lastStep;
  slider.oninput = () => {
    pause();
    update({ time: slider.valueAsNumber });
  };
  play.onclick = () => (frame === null ? replay() : pause());
  watch(["time"], () => {
    slider.value = state.time;
    // Padded with figure spaces, so that the slider keeps its length.
    const [now, end] = [state.time, lastStep].map((step) => step.toLocaleString("en"));
    byId("time-label").textContent = `${now.padStart(end.length, "\u2007")} of ${end}`;
  });
}

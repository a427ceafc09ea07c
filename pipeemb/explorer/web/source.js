// A pipeline as Python.

import { columns } from "./parameters.js";
import { textOf } from "./pipelines.js";
import { runs, trials, trialsAt } from "./trials.js";
import { data } from "./unpack.js";

function configurationSource(point) {
  function line({ name, values, strings, absent, codes }) {
    const at = codes[point] - 1;
    const literal = strings.includes(at) ? JSON.stringify(values[at]) : values[at];
    return `    ${JSON.stringify(name)}: ${codes[point] === absent ? "None" : literal},\n`;
  }
  return `config = {\n${columns
    .filter(({ codes }) => codes[point])
    .map(line)
    .join("")}}`;
}

// The page carries source for the best pipelines. For the others it gives the call that writes it.
function sourceRecipe(point) {
  const { fitSeed, metricName } = runs[trials.run[trialsAt(point)[0]] ?? 0] ?? {};
  const options =
    (fitSeed ? `, seed=${fitSeed}` : "") + (metricName ? `, metric=${JSON.stringify(metricName)}` : "");
  return `import pipeemb as pe

chosen = pe.Pipeline.parse(${JSON.stringify(textOf(point))})
print(pe.to_source(chosen, pe.read_dataset("data.csv")${options}))`;
}

export function sourceOf(point) {
  if (data.descent?.observed) return ["As text", textOf(point)];
  if (data.space.qualified) return ["Configuration", configurationSource(point)];
  return ["scikit-learn source", data.sources[point] ?? sourceRecipe(point)];
}

// A pipeline as Python.

import { asNumber, settingsOf, textOf } from "./pipelines.js";
import { data } from "./unpack.js";

function configurationSource(point) {
  const literal = (value) =>
    /^(None|True|False|\([\d., ]*\))$/.test(value) ||
    (asNumber(value) !== null && /^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$/.test(value))
      ? value
      : JSON.stringify(value);
  const lines = [...settingsOf(point)].map(
    ([name, value]) => `    ${JSON.stringify(name)}: ${literal(value)},\n`,
  );
  return `config = {\n${lines.join("")}}`;
}

// The page carries source for the best pipelines. For the others it gives the call that writes it.
const sourceRecipe = (point) => `import pipeemb as pe

chosen = pe.Pipeline.parse(${JSON.stringify(textOf(point))})
print(pe.to_source(chosen, pe.read_dataset("data.csv")))`;

export const sourceOf = (point) =>
  data.space.qualified
    ? ["Configuration", configurationSource(point)]
    : ["scikit-learn source", data.sources[point] ?? sourceRecipe(point)];

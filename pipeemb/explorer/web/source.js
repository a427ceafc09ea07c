// A pipeline as Python.

import { asNumber, points, settingsOf, textOf } from "./pipelines.js";
import { data } from "./unpack.js";

function estimatorSource(parts) {
  const library = parts.some((part) => part.resamples) ? "imblearn" : "sklearn";
  const imports = new Set([
    `from ${library}.pipeline import make_pipeline`,
    ...parts.flatMap((part) => part.imports),
  ]);
  const { count, known } = data.columns;
  const columns = parts.some((part) => part.reduces)
    ? [`# Feature counts are for ${known ? "the" : "an example of"} ${count} columns.`]
    : [];
  const calls = parts.flatMap((part) => part.calls).map((call) => `    ${call},`);
  return [
    "# For numeric data without gaps.",
    ...columns,
    ...[...imports].sort(),
    "",
    ...new Set(parts.flatMap((part) => part.helpers)),
    "pipeline = make_pipeline(",
    ...calls,
    ")",
  ];
}

function configurationSource(point) {
  const literal = (value) =>
    /^(None|True|False)$/.test(value) ||
    (asNumber(value) !== null && /^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$/.test(value))
      ? value
      : JSON.stringify(value);
  return [
    "config = {",
    ...[...settingsOf(point)].map(([name, value]) => `    ${JSON.stringify(name)}: ${literal(value)},`),
    "}",
  ];
}

export function sourceOf(point) {
  if (data.space.qualified) return { title: "Configuration", lines: configurationSource(point) };
  const parts = points.parts[point].map((piece) => data.sources[piece]);
  // A second reduction's count depends on the first, which the pieces do not know of.
  const whole = parts.every(Boolean) && parts.filter((part) => part.reduces).length < 2;
  const recipe = [
    "import pipeemb as pe",
    "",
    `chosen = pe.Pipeline.parse(${JSON.stringify(textOf(point))})`,
    'print(pe.to_source(chosen, pe.read_dataset("data.csv")))',
  ];
  return { title: "scikit-learn source", lines: whole ? estimatorSource(parts) : recipe };
}

// A selection as the smallest space that holds it, for ConfigSpace and for Optuna. See narrowing.py.

import { unpack } from "./unpack.js";

let narrowingData;
const leavesOf = (clause) => (clause.conditions ?? clause.clauses)?.flatMap(leavesOf) ?? [clause];
const namesIn = (leaf) => ("left" in leaf ? [leaf.left, leaf.right] : [leaf.parent ?? leaf.name]);
const namesValues = (leaf) => ["EQ", "EQUALS", "IN"].includes(leaf.type);

// The values were rounded to seven digits, so a bound is moved out by more than that.
const outwards = (value, way) =>
  Number(value.toPrecision(5)) === value
    ? value
    : Number((value + way * 1e-5 * Math.abs(value)).toPrecision(6));

// For each parameter, `kept` holds the indices of its choices or its two bounds, and `first` its default.
function keptOf({ document, parameters, values }, members) {
  const seen = parameters.map(() => new Set());
  for (const point of members)
    for (let at = 0; at < values[point].length; at += 2) seen[values[point][at]].add(values[point][at + 1]);
  const leaves = [...document.conditions, ...document.forbiddens].flatMap(leavesOf);
  return parameters.map((parameter, number) => {
    const [item, own] = [document.hyperparameters[number], [...seen[number]].sort((a, b) => a - b)];
    const isListed = parameter.choices.length > 0;
    // A comparison may name a value that narrowing would take away, so its parameter stays whole.
    const isCompared = leaves.some(
      (leaf) => namesIn(leaf).includes(item.name) && !(isListed && namesValues(leaf)),
    );
    const whole = isListed ? parameter.choices.map((_, at) => at) : [item.lower, item.upper];
    const clamped = (value) => Math.min(item.upper, Math.max(item.lower, value));
    const bound = (value, way) => clamped(item.type.endsWith("int") ? value : outwards(value, way));
    const kept =
      isCompared || !own.length ? whole : isListed ? own : [bound(own[0], -1), bound(own.at(-1), 1)];
    const [first = kept[0]] = seen[number];
    return { ...parameter, item, isListed, kept, first: isListed ? first : clamped(first) };
  });
}

// What is left of a condition or a forbidden clause: true or false where it no longer depends on anything.
function pruned(clause, living) {
  const key = clause.conditions ? "conditions" : "clauses";
  if (clause[key]) {
    const [parts, decisive] = [clause[key].map((each) => pruned(each, living)), clause.type === "OR"];
    const open = parts.filter((each) => each !== !decisive);
    return open.includes(decisive)
      ? decisive
      : open.length > 1
        ? { ...clause, [key]: open }
        : (open[0] ?? !decisive);
  }
  const [parent, ...others] = namesIn(clause).map(living);
  if (!parent || others.includes(null)) return clause.type === "NEQ";
  if (!parent.isListed || !namesValues(clause)) return clause;
  const isKept = (value) =>
    parent.kept.some((at) => JSON.stringify(JSON.parse(parent.choices[at])) === JSON.stringify(value));
  const values = (clause.values ?? [clause.value]).filter(isKept);
  return values.length > 0 && (clause.values ? { ...clause, values } : clause);
}

// Choices are spliced in as text, since JavaScript would write 1.0 as 1, which can mean something else.
function hyperparameterText({ item, isListed, kept, first, choices }) {
  const { pipeemb: _, ...meta } = item.meta ?? {};
  const listing = `[${kept.map((at) => choices[at]).join(", ")}]`;
  const fields = isListed
    ? item.type === "ordinal"
      ? { type: '"ordinal"', sequence: listing, default_value: choices[first] }
      : { type: '"categorical"', choices: listing, default_value: choices[first] }
    : kept[0] === kept[1]
      ? { type: '"constant"', value: kept[0] }
      : {
          type: `"uniform_${item.type.split("_")[1]}"`,
          lower: kept[0],
          upper: kept[1],
          log: Boolean(item.log),
          default_value: first,
        };
  const all = {
    name: JSON.stringify(item.name),
    ...fields,
    meta: Object.keys(meta).length ? JSON.stringify(meta) : null,
  };
  return `{${Object.entries(all)
    .map(([name, text]) => `"${name}": ${text}`)
    .join(", ")}}`;
}

function configspaceText(document, alive, conditions, forbiddens) {
  const list = (texts) => `[${texts.map((text) => `\n  ${text}`).join(",")}\n ]`;
  const fields = {
    name: JSON.stringify(`${document.name ?? "space"} (selected)`),
    hyperparameters: list(alive.map(hyperparameterText)),
    conditions: list(conditions.map((each) => JSON.stringify(each))),
    forbiddens: list(forbiddens.map((each) => JSON.stringify(each))),
    format_version: document.format_version,
  };
  return `{${Object.entries(fields)
    .map(([name, text]) => `\n "${name}": ${text}`)
    .join(",")}\n}\n`;
}

// The function for the whole space, with each parameter's line narrowed or gone.
function optunaText(lines, parameters, alive) {
  const narrowed = lines.flatMap((line) => {
    const parameter = parameters.find(({ start }) => line.trimStart().startsWith(start));
    if (!parameter) return [line];
    const { start, call, end, isListed, kept, literals } = parameter;
    const domain = isListed ? `[${kept.map((at) => literals[at]).join(", ")}]` : kept.join(", ");
    return alive.includes(parameter) ? [line.match(/^ */)[0] + start + call + domain + end] : [];
  });
  const isEmptyTest = (line, at) => line.startsWith("    if ") && !narrowed[at + 1].startsWith("        ");
  return `${narrowed.filter((line, at) => !isEmptyTest(line, at)).join("\n")}\n`;
}

// By format. The first of `members` gives the defaults. Null for a space that neither format can hold.
export async function narrowedTo(members) {
  narrowingData ??= unpack("packed-narrowing").then(JSON.parse);
  const source = await narrowingData;
  if (!source) return null;
  const [{ document }, parameters] = [source, keptOf(source, members)];
  const conditions = new Map();
  function conditionOf(name) {
    const original = document.conditions.find(({ child }) => child === name);
    if (!conditions.has(name)) conditions.set(name, original ? pruned(original, living) : true);
    return conditions.get(name);
  }
  const living = (name) => (conditionOf(name) ? parameters.find((each) => each.name === name) : null);
  const alive = parameters.filter(({ name }) => conditionOf(name));
  const open = (clauses) => clauses.filter((clause) => typeof clause === "object");
  const forbiddens = open(document.forbiddens.map((clause) => pruned(clause, living)));
  return {
    Optuna: optunaText(source.optuna, parameters, alive),
    ConfigSpace: configspaceText(document, alive, open([...conditions.values()]), forbiddens),
  };
}

// A selection as the smallest space that holds it, for ConfigSpace and for Optuna. See narrowing.py.

import { unpack } from "./unpack.js";

let narrowingData;
const CLAUSE_TESTS = {
  GT: (value, bound) => value > bound,
  GE: (value, bound) => value >= bound,
  LT: (value, bound) => value < bound,
  LE: (value, bound) => value <= bound,
  NEQ: (value, bound) => value !== bound,
};

// JavaScript would write 1.0 as 1, which can mean something else, so choices are spliced in as text.
class RawJson {
  constructor(text) {
    this.text = text;
  }
}

function jsonText(value) {
  if (value instanceof RawJson) return value.text;
  if (Array.isArray(value)) return `[${value.map(jsonText).join(", ")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const fields = Object.entries(value).map(([name, inner]) => `"${name}": ${jsonText(inner)}`);
  return `{${fields.join(", ")}}`;
}

// The values were rounded to seven digits, so a bound is moved out by more than that.
const outwards = (value, way) =>
  Number(value.toPrecision(5)) === value
    ? value
    : Number((value + way * 1e-5 * Math.abs(value)).toPrecision(6));

// For each parameter, `kept` holds the indices of its choices or its two bounds, and `first` its default.
function keptOf({ parameters, values, optuna }, members) {
  const seen = parameters.map(() => new Set());
  for (const point of members)
    for (let at = 0; at < values[point].length; at += 2) seen[values[point][at]].add(values[point][at + 1]);
  return parameters.map((parameter, number) => {
    const { name, type, choices, range } = parameter;
    const own = [...seen[number]].sort((a, b) => a - b);
    const clamped = (value) => (range ? Math.min(range[1], Math.max(range[0], value)) : value);
    const bound = (value, way) => clamped(type.endsWith("int") ? value : outwards(value, way));
    const whole = range ?? choices.map((_, at) => at);
    const isStepped = optuna.some((line) => line.name === name && "low" in line);
    const listed = isStepped ? whole.slice(own[0], own.at(-1) + 1) : own;
    const kept = !own.length ? whole : range ? [bound(own[0], -1), bound(own.at(-1), 1)] : listed;
    const [first = kept[0]] = seen[number];
    const isSingle = kept[0] === kept.at(-1);
    const span = range ? kept : [kept[0], kept.at(-1)].map((at) => Number(choices[at]));
    return { ...parameter, kept, span, isSingle, first: clamped(first) };
  });
}

// What is left of a condition or a forbidden clause: true or false where it no longer depends on anything.
function pruned(clause, living) {
  const key = clause.conditions ? "conditions" : "clauses";
  if (clause[key]) {
    const [parts, decisive] = [clause[key].map((each) => pruned(each, living)), clause.type === "OR"];
    const open = parts.filter((each) => each !== !decisive);
    if (open.includes(decisive)) return decisive;
    return open.length > 1 ? { ...clause, [key]: open } : (open[0] ?? !decisive);
  }
  const names = "left" in clause ? [clause.left, clause.right] : [clause.parent ?? clause.name];
  const [parent, ...others] = names.map(living);
  if (!parent || others.includes(null)) return clause.type === "NEQ";
  if (others.length) return clause;
  const { type, at, value, values, ...subject } = clause;
  const among = (some) => some.length > 0 && { type: "IN", ...subject, values: some };
  if (!at) return prunedOnRange(clause, parent, subject, among);
  const choice = (index) => new RawJson(parent.choices[index]);
  const failing = parent.kept.filter((index) => !at.includes(index));
  // Unlike a list, "not equal" also holds where the parent is inactive.
  if (type === "NEQ") return !failing.length || { type, ...subject, value: choice(failing[0]) };
  return among(parent.kept.filter((index) => at.includes(index)).map(choice));
}

// ConfigSpace refuses a clause whose value lies outside the parameter's bounds.
function prunedOnRange(clause, { kept: [low, high], isSingle }, subject, among) {
  const [test, inside] = [
    CLAUSE_TESTS[clause.type.replace("CLAUSE_", "")],
    (each) => low <= each && each <= high,
  ];
  if (!test) return among((clause.values ?? [clause.value]).filter(inside));
  if (clause.type === "NEQ") return !inside(clause.value) || clause;
  const [atLow, atHigh] = [low, high].map((end) => test(end, clause.value));
  if (atLow !== atHigh) return clause;
  if (!atLow || isSingle) return atLow && among([low]);
  const either = (types) => types.map((type) => ({ type, ...subject, value: low }));
  return clause.child
    ? { type: "OR", child: clause.child, conditions: either(["EQ", "GT"]) }
    : { type: "OR", clauses: either(["EQUALS", "CLAUSE_GT"]) };
}

function hyperparameter({ name, type, range, log, kept, isSingle, first, choices, meta }) {
  const item = (fields) => ({ name, ...fields, meta: new RawJson(meta) });
  if (range && !isSingle)
    return item({
      type: `uniform_${type.split("_")[1]}`,
      lower: kept[0],
      upper: kept[1],
      log,
      default_value: first,
    });
  const value = (at) => new RawJson(range ? numberText(at, type.endsWith("float")) : choices[at]);
  const listing = range ? [value(first)] : kept.map(value);
  const fields =
    range || type === "ordinal"
      ? { type: "ordinal", sequence: listing }
      : { type: "categorical", choices: listing };
  return item({ ...fields, default_value: value(first) });
}

const numberText = (number, isFloat) => (isFloat && /^-?\d+$/.test(number) ? `${number}.0` : String(number));

function configspaceText(source, alive, conditions, forbiddens) {
  const list = (items) => `[${items.map((item) => `\n  ${jsonText(item)}`).join(",")}\n ]`;
  const fields = {
    name: JSON.stringify(`${source.name ?? "space"} (selected)`),
    hyperparameters: list(alive.map(hyperparameter)),
    conditions: list(conditions),
    forbiddens: list(forbiddens),
    format_version: source.format,
  };
  const lines = Object.entries(fields).map(([name, text]) => `\n "${name}": ${text}`);
  return `{${lines.join(",")}\n}\n`;
}

// A branch in which nothing of the selection lies stays whole.
function narrowedLine(line, { kept, span: [least, most], range }) {
  if (!line.start) return line.text;
  if (line.choices) {
    const left = line.choices.filter(([key]) => (range ? least <= key && key <= most : kept.includes(key)));
    return left.length ? `${line.start}[${left.map(([, text]) => text).join(", ")}])` : line.text;
  }
  const snapped = (value, round) =>
    line.step
      ? Number((line.low + round((value - line.low) / line.step) * line.step).toPrecision(13))
      : value;
  const low = snapped(Math.max(least, line.low), (steps) => Math.ceil(steps - 1e-6));
  const high = snapped(Math.min(most, line.high), (steps) => Math.floor(steps + 1e-6));
  const bounds = [low, high].map((end) => numberText(end, line.isFloat));
  return low <= high ? line.start + bounds.join(", ") + line.end : line.text;
}

// The function for the whole space, with each parameter's lines narrowed or gone.
function optunaText(lines, living) {
  const narrowed = lines.flatMap((line) => {
    if (!line.name) return [line];
    const parameter = living(line.name);
    return parameter && (!line.when || pruned(line.when, living)) ? [narrowedLine(line, parameter)] : [];
  });
  const isEmptyTest = (line, at) => line.startsWith("    if ") && !narrowed[at + 1].startsWith("        ");
  return `${narrowed.filter((line, at) => !isEmptyTest(line, at)).join("\n")}\n`;
}

// By format. The first of `members` gives the defaults. Null where neither format can hold any of them.
export function narrowedTexts(source, members) {
  const drawn = members.filter((point) => source?.values[point]);
  if (!drawn.length) return null;
  const [parameters, conditions] = [keptOf(source, drawn), new Map()];
  function conditionOf(name) {
    const original = source.conditions.find(({ child }) => child === name);
    if (!conditions.has(name)) conditions.set(name, original ? pruned(original, living) : true);
    return conditions.get(name);
  }
  const living = (name) => (conditionOf(name) && parameters.find((each) => each.name === name)) || null;
  const alive = parameters.filter(({ name }) => conditionOf(name));
  const open = (clauses) => clauses.filter((clause) => typeof clause === "object");
  const forbiddens = open(source.forbiddens.map((clause) => pruned(clause, living)));
  return {
    Optuna: optunaText(source.optuna, living),
    ConfigSpace: configspaceText(source, alive, open([...conditions.values()]), forbiddens),
  };
}

export async function narrowedTo(members) {
  narrowingData ??= unpack("packed-narrowing").then(JSON.parse);
  return narrowedTexts(await narrowingData, members);
}

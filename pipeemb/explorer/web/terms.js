// One term of a search, such as `knn` or `1<C<2`, as a test of a point and its trial, which may be null.

import { asNumber } from "./dom.js";
import { columns, pointCount, predictorOf } from "./parameters.js";
import { escaped } from "./phrases.js";
import { shortName, shortValue, summaryOf, textOf } from "./pipelines.js";
import {
  allTrials,
  hasFailed,
  hasFront,
  measure,
  objectiveOf,
  runs,
  scoreOf,
  statusOf,
  testScoreOf,
  trials,
} from "./trials.js";
import { data } from "./unpack.js";

export class QueryError extends Error {}

const MIRRORED = { "<": ">", "<=": ">=", ">": "<", ">=": "<=" };
const MOST_OFFERED = 8;
const runOf = (trial) => runs[trials.run[trial]];

const statusesOf = (trial) => [
  statusOf(trial),
  ...(hasFailed(trial) ? ["failed"] : []),
  ...(trials.complete[trial] ? ["complete"] : []),
  ...(hasFront && trials.front[trial] ? ["pareto", "front"] : []),
];

// What a trial has besides its pipeline's settings. A list holds the names that one value goes by.
export const FIELDS = new Map([
  ["score", scoreOf],
  ...(measure?.sign === 1 ? [["loss", scoreOf]] : []),
  ...(measure ? [[measure.metric.toLowerCase(), scoreOf]] : []),
  ["status", statusesOf],
  ["run", (trial) => [runOf(trial).name, runOf(trial).id]],
  ...["strategy", "optimiser"].map((name) => [
    name,
    (trial) => [data.strategies[runOf(trial).strategy], ...runOf(trial).aliases],
  ]),
  ["task", (trial) => data.tasks[runOf(trial).task]],
  ["seed", (trial) => runOf(trial).seed],
  ["test", testScoreOf],
  ...(hasFront
    ? data.objectives.map((each) => [each.name.toLowerCase(), (trial) => objectiveOf(each, trial)])
    : []),
  ["trial", (trial) => trials.number[trial]],
  ...["step", "folds", "budget", "seconds", "generation"]
    .filter((name) => trials[name])
    .map((name) => [name, (trial) => trials[name][trial]]),
]);
const STATUSES = new Set(["failed", "pruned", ...allTrials.flatMap(statusesOf)]);

function unquoted(token) {
  if (token === '"') throw new QueryError("a quotation mark is not closed.");
  try {
    return token[0] === '"' ? JSON.parse(token) : token;
  } catch {
    return token.slice(1, -1);
  }
}

// A number is also equal to what the page prints for it, which has four digits or more.
function numberTest(operator, wanted) {
  const number = Number(wanted);
  const digits = Math.min(17, Math.max(4, wanted.replace(/e.*|\D/gi, "").replace(/^0+/, "").length));
  const same = (value) =>
    value === number ||
    (!Number.isInteger(value) &&
      Math.abs(value - number) < 1e-3 * Math.abs(value) &&
      Number(value.toPrecision(digits)) === number);
  const [below, equal, above] = ["<", "=", ">"].map((sign) => operator.includes(sign));
  return (value) => value !== null && (same(value) ? equal : value < number ? below : above);
}

function valueTest(operator, token) {
  const wanted = unquoted(token).toLowerCase();
  if (operator === "!=") {
    const equal = valueTest("=", token);
    return (value) => !equal(value);
  }
  if (asNumber(wanted) !== null) {
    const fits = numberTest(operator, wanted);
    const fitsOne = (value) => fits(typeof value === "string" ? asNumber(value) : value);
    return (value) => (Array.isArray(value) ? value.some(fitsOne) : fitsOne(value));
  }
  if (operator !== "=") throw new QueryError(`${operator} needs a number, not ${token}.`);
  const literal = escaped(wanted);
  const pattern = new RegExp(`^${token[0] === '"' ? literal : literal.replaceAll("\\*", ".*")}$`, "i");
  return (value) => (Array.isArray(value) ? value.some((each) => pattern.test(each)) : pattern.test(value));
}

// Whether a point has a value that fits in any of these columns.
function settingsTest(some, fits) {
  const passes = new Uint8Array(pointCount);
  for (const column of some) {
    const verdicts = Uint8Array.from([
      false,
      ...column.values.map((value, at) => fits(value, column, at + 1)),
    ]);
    if (verdicts.includes(1))
      for (let point = 0; point < pointCount; point++) passes[point] |= verdicts[column.codes[point]];
  }
  return (point) => passes[point] === 1;
}

function columnsCalled(name) {
  const isCalled = (key) =>
    [key, shortName(key)].includes(name) || [".", ":", "__"].some((joint) => key.endsWith(joint + name));
  return columns.filter((column) =>
    [column.name, column.name.replace(/#\d+$/, "")].some((key) => isCalled(key.toLowerCase())),
  );
}

function namesLike(name) {
  const names = [...columns.map((column) => column.name), ...FIELDS.keys()];
  const near = names.filter((key) => key.toLowerCase().includes(name.slice(0, 3))).slice(0, 4);
  return (near.length ? near : [...names.slice(0, 2), "score", "status", "trial"]).join(", ");
}

function comparisonTest(token, operator, wanted) {
  const [name, fits] = [unquoted(token).toLowerCase(), valueTest(operator, wanted)];
  const [own, field] = [columnsCalled(name), FIELDS.get(name)];
  if (!own.length && name === "predictor") return (point) => fits(predictorOf(point) ?? "");
  if (!own.length && !field) {
    if (name === "loss") throw new QueryError("the result here is a score, not a loss. Try score>0.9.");
    throw new QueryError(`nothing is called ${token}. Try ${namesLike(name)}.`);
  }
  // A parameter may be called `loss` or `strategy` too. The value then tells which of the two is meant.
  const equal = valueTest("=", wanted);
  const isOfTrial =
    field === scoreOf
      ? asNumber(wanted) !== null
      : ["status", "run", "strategy", "optimiser", "task"].includes(name) &&
        allTrials.some((trial) => equal(field(trial)));
  if (own.length && !isOfTrial) return settingsTest(own, fits);
  return (_, trial) =>
    trial === null ? name === "status" && fits("untried") : field(trial) !== null && fits(field(trial));
}

// Whether a point's tree has a node that fits. Its table would also name the components that it lacks.
function nodesTest(fits) {
  const has = ([name, value, children]) => fits(value, { name }) || children.some(has);
  const verdicts = data.trees.nodes.map(has);
  return (point) => data.trees.steps[point].some((step) => verdicts[step]);
}

// A number, or a word in quotes, is a whole value. Any other word may be a part of a name or a value.
function wordTest(token) {
  const word = unquoted(token).toLowerCase();
  const [isWhole, fits] = [token[0] === '"' || asNumber(word) !== null, valueTest("=", token)];
  if (!isWhole && STATUSES.has(word)) return (_, trial) => trial !== null && fits(statusesOf(trial));
  const holds = (text) => text.toLowerCase().includes(word);
  const hasWord = (value, { name, absent, picksComponent }, code) =>
    isWhole
      ? fits(value) || shortValue(value) === word
      : !(picksComponent && code === absent) && (holds(value) || holds(name));
  const inPipeline = data.descent?.observed ? nodesTest(hasWord) : settingsTest(columns, hasWord);
  const ofTrial = (trial) =>
    ["run", "strategy", "status", ...(isWhole ? ["score"] : [])].some((name) =>
      fits(FIELDS.get(name)(trial)),
    );
  const test = (point, trial) => inPipeline(point) || (trial === null ? word === "untried" : ofTrial(trial));
  if (!isWhole && /^-|[|&~!^*?]/.test(word) && !allTrials.some((trial) => test(trials.point[trial], trial)))
    throw new QueryError(`no pipeline has ${token}. Try name=value, name=val*, a or b, not a.`);
  return test;
}

// A term is its words and the operators between them, in turn.
export function termTest(term) {
  const [first, operator, second, next, third] = term;
  const mirrored = () => comparisonTest(second, MIRRORED[operator] ?? operator, first);
  if (term.length % 2 === 0) throw new QueryError(`${term.join("")} needs a value after it.`);
  if (term.length === 1) return wordTest(first);
  if (term.length === 3)
    return asNumber(first) === null ? comparisonTest(first, operator, second) : mirrored();
  if (term.length > 5 || asNumber(first) === null)
    throw new QueryError(`write ${term.join("")} as name=value, name>1 or 1<name<2.`);
  const [low, high] = [mirrored(), comparisonTest(second, next, third)];
  return (point, trial) => low(point, trial) && high(point, trial);
}

// A tree's text without what differs between those who write it: spaces, quotes, digits and TPOT's prefixes.
const essenceOf = (text) =>
  text
    .toLowerCase()
    .replace(/[\s"']|\b\w+__|\.\s*$/g, "")
    .replaceAll("→", "->")
    .replace(/\d*\.\d+(e[-+]?\d+)?|\d+e[-+]?\d+/g, (number) => Number(Number(number).toPrecision(4)));
let essences;

// Terms cannot tell the shapes of trees apart, so a whole tree, or a sentence that ends in one, is looked up.
export function wholeTreeTest(query) {
  if (!data.descent || !/\w\(|->|→/.test(query)) return null;
  essences ??= Array.from({ length: pointCount }, (_, at) => [textOf(at), summaryOf(at)].map(essenceOf));
  const wanted = essenceOf(query.replace(/^Best: .*? with /, ""));
  const passes = essences.map((own) => own.includes(wanted));
  return passes.includes(true) ? (point) => passes[point] : null;
}

// What to try in place of a term that finds nothing.
export function hintFor(term) {
  const nothing = `Nothing has ${term.join("")}.`;
  if (term.length === 1) return `${nothing} Try a part of a name or a value, or name=value.`;
  const name = unquoted(asNumber(term[0]) === null ? term[0] : term[2]).toLowerCase();
  const inUse = ({ values, codes }) =>
    runs.length ? trials.point.map((at) => values[codes[at] - 1]) : values;
  const found = [
    ...(FIELDS.has(name) ? allTrials.flatMap(FIELDS.get(name)) : []),
    ...columnsCalled(name).flatMap(inUse),
  ];
  const values = [...new Set(found)].filter((value) => (value ?? null) !== null).map(String);
  const numbers = values.filter((value) => asNumber(value) !== null).sort((a, b) => a - b);
  const words = values.filter((value) => asNumber(value) === null);
  const shown = numbers.map((value) => shortValue(value));
  const offered = [...(shown.length > 3 ? [`${shown[0]} to ${shown.at(-1)}`] : shown), ...words];
  const more = offered.length > MOST_OFFERED ? " and more" : "";
  return offered.length
    ? `${nothing} Its values are ${offered.slice(0, MOST_OFFERED).join(", ")}${more}.`
    : nothing;
}

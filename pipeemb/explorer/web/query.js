// Reading a search, such as `PCA or KNN 1<C<2 not crashed`. Every term must hold, or one that `or` joins to it.

import { asNumber, pieceSettings, points, predictorOf, shortName, shortValue } from "./pipelines.js";
import { hasFailed, measure, runs, scoreOf, statusOf, trials } from "./trials.js";
import { data } from "./unpack.js";

export class QueryError extends Error {}

const QUERY_TOKEN = /"(?:[^"\\]|\\.)*"|->|[<>!=]=|[=<>≤≥≠"(),→]|(?:[^\s=<>≤≥≠"(),→!-]|-(?!>)|!(?!=))+/g;
const SEPARATORS = ["(", ")", ",", "->", "→"];
const OPERATORS = new Map([
  ...["=", "!=", "<", "<=", ">", ">="].map((sign) => [sign, sign]),
  ...Object.entries({ "==": "=", "≠": "!=", "≤": "<=", "≥": ">=" }),
]);
const MIRRORED = { "<": ">", "<=": ">=", ">": "<", ">=": "<=" };

// What a trial has besides its pipeline's settings, under the headings of the table.
const FIELDS = new Map([
  ["score", scoreOf],
  ...(measure?.sign === 1 ? [["loss", scoreOf]] : []),
  ...(measure ? [[measure.metric.toLowerCase(), scoreOf]] : []),
  ["status", statusOf],
  ["run", (trial) => runs[trials.run[trial]].name],
  ["strategy", (trial) => data.strategies[runs[trials.run[trial]].strategy]],
  ["trial", (trial) => trials.number[trial]],
  ...["step", "folds", "budget", "seconds"].map((name) => [name, (trial) => trials[name][trial]]),
]);

function unquoted(token) {
  if (token === '"') throw new QueryError("a quotation mark is not closed.");
  try {
    return token[0] === '"' ? JSON.parse(token) : token;
  } catch {
    return token.slice(1, -1);
  }
}

const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

// What the page prints as prose, such as `trial 17` or `C above 3`, rewritten as terms.
const NUMBER = String.raw`(-?\.?\d[^\s,;)]*)`;
const NAME = String.raw`(?<![^\s,(])([^\s=,("]+)`;
const PHRASES = [...FIELDS.keys(), ...runs.map(({ name }) => name), ...data.strategies]
  .filter((name) => /[ (]/.test(name))
  .sort((a, b) => b.length - a.length);
const FIELD_NAMES = [...FIELDS.keys()].map((name) => (PHRASES.includes(name) ? JSON.stringify(name) : name));
const REWRITES = [
  [`(?<![^\\s,(=])(${PHRASES.map(escaped).join("|") || "(?!)"})(?!\\w)`, (name) => JSON.stringify(name)],
  [String.raw`(?<=\w)\.\s*$|(?<=\d):(?= )`, () => ""],
  [String.raw`(?<![^\s(])(\d+) folds?\b`, (count) => `folds=${count}`],
  [String.raw`${NAME}(?:\s*=\s*|\s+)${NUMBER} to ${NUMBER}`, (name, low, high) => `${low}<=${name}<=${high}`],
  [`${NAME} between ${NUMBER} and ${NUMBER}`, (name, low, high) => `${low}<${name}<${high}`],
  [` (above|below) ${NUMBER}`, (side, number) => (side === "above" ? ">" : "<") + number],
  [
    `(?<![^\\s,(])(${FIELD_NAMES.map(escaped).join("|")}) ${NUMBER}(?=[\\s,)]|$)`,
    (name, number) => `${name}=${number}`,
  ],
].map(([pattern, write]) => [new RegExp(String.raw`${pattern}|("(?:[^"\\]|\\.)*")`, "gi"), write]);

// The last group of each pattern is text in quotes, which stays as it is.
const spelt = (query) =>
  REWRITES.reduce(
    (text, [pattern, write]) => text.replace(pattern, (_, ...groups) => groups.at(-3) ?? write(...groups)),
    query,
  );

// Each term is its words and the operators between them, in turn.
function termsOf(query) {
  const terms = [[]];
  for (const token of spelt(query).match(QUERY_TOKEN) ?? []) {
    const term = terms.at(-1);
    if (SEPARATORS.includes(token)) terms.push([]);
    else if (OPERATORS.has(token) === (term.length % 2 === 1)) term.push(OPERATORS.get(token) ?? token);
    else if (OPERATORS.has(token))
      throw new QueryError(`${token} needs a name before it and a value after it.`);
    else terms.push([token]);
  }
  return terms.filter((term) => term.length);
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
    return (value) => fits(typeof value === "string" ? asNumber(value) : value);
  }
  if (operator !== "=") throw new QueryError(`${operator} needs a number, not ${token}.`);
  const literal = escaped(wanted);
  const pattern = new RegExp(`^${token[0] === '"' ? literal : literal.replaceAll("\\*", ".*")}$`, "i");
  return (value) => pattern.test(value);
}

// Whether any setting of a point passes. Null where the point has none that `applies`.
function settingsTest(applies, fits) {
  const known = new Array(data.pieces.length);
  function verdict(piece) {
    let found = 0;
    for (const [key, value] of pieceSettings(piece)) if (applies(key)) found |= fits(value) ? 2 : 1;
    return found;
  }
  return (point) => {
    let found = 0;
    for (const piece of points.parts[point]) {
      known[piece] ??= verdict(piece);
      found |= known[piece];
    }
    return found ? found > 1 : null;
  };
}

function comparisonTest(token, operator, wanted) {
  const [name, fits] = [unquoted(token).toLowerCase(), valueTest(operator, wanted)];
  const isCalled = (key) =>
    [key, shortName(key)].includes(name) || [".", ":", "__"].some((joint) => key.endsWith(joint + name));
  const keys = new Set(data.space.settings.filter((key) => isCalled(key.toLowerCase())));
  const field = FIELDS.get(name);
  if (!keys.size && name === "predictor") return (point) => fits(predictorOf(point) ?? "");
  if (!keys.size && !field) {
    if (name === "loss") throw new QueryError("the result here is a score, not a loss. Try score>0.9.");
    const names = [...data.space.settings, ...FIELDS.keys()];
    const near = names.filter((key) => key.toLowerCase().includes(name.slice(0, 3))).slice(0, 4);
    throw new QueryError(
      `nothing is called ${token}. Try ${(near.length ? near : [...names.slice(0, 2), "score", "status", "trial"]).join(", ")}.`,
    );
  }
  const ofSettings = settingsTest((key) => keys.has(key) || keys.has(key.replace(/#\d+$/, "")), fits);
  const whenLeftOut = data.space.roles.some((role) => keys.has(role)) && fits("none");
  // A parameter may be called `loss` too. A number then asks for the score, and a word for the parameter.
  if (keys.size && !(field === scoreOf && asNumber(wanted) !== null))
    return (point) => ofSettings(point) ?? whenLeftOut;
  return (_, trial) =>
    trial === null ? name === "status" && fits("untried") : field(trial) !== null && fits(field(trial));
}

// A number, or a word in quotes, is a whole value. Any other word may be a part of the pipeline's text.
function wordTest(token) {
  const word = unquoted(token).toLowerCase();
  const isWhole = token[0] === '"' || asNumber(word) !== null;
  const fits = valueTest("=", token);
  const inPiece = isWhole ? null : data.pieces.map((text) => text.toLowerCase().includes(word));
  const ofRun = runs.map(({ name, strategy }) => fits(name) || fits(data.strategies[strategy]));
  if (!isWhole && /^-|[|&~!^*?]/.test(word) && !inPiece.includes(true) && !ofRun.includes(true))
    throw new QueryError(`no pipeline has ${token}. Try name=value, name=val*, a or b, not a.`);
  const inPipeline = isWhole
    ? settingsTest(
        () => true,
        (value) => fits(value) || shortValue(value) === word,
      )
    : (point) => points.parts[point].some((piece) => inPiece[piece]);
  const ofTrial = (trial) =>
    ofRun[trials.run[trial]] ||
    statusOf(trial) === word ||
    (word === "failed" && hasFailed(trial)) ||
    (isWhole && fits(scoreOf(trial)));
  return (point, trial) => inPipeline(point) || (trial === null ? word === "untried" : ofTrial(trial));
}

function termTests(term) {
  const [first, operator, second, next, third] = term;
  const mirrored = () => comparisonTest(second, MIRRORED[operator] ?? operator, first);
  if (term.length % 2 === 0) throw new QueryError(`${term.join("")} needs a value after it.`);
  if (term.length === 1) return [wordTest(first)];
  if (term.length === 3)
    return [asNumber(first) === null ? comparisonTest(first, operator, second) : mirrored()];
  if (term.length === 5 && asNumber(first) !== null) return [mirrored(), comparisonTest(second, next, third)];
  throw new QueryError(`write ${term.join("")} as name=value, name>1 or 1<name<2.`);
}

const allOf = (tests) => (tests[1] ? (point, trial) => tests.every((test) => test(point, trial)) : tests[0]);

// A filter's `holds`, or undefined for an empty query.
export function readQuery(query) {
  const [terms, tests] = [termsOf(query), []];
  const take = (word) => terms[0]?.length === 1 && terms[0][0].toLowerCase() === word && terms.shift();
  function single() {
    const isNegated = take("not");
    if (!terms.length || take("or")) throw new QueryError("write a or b, a and b, or not a.");
    const test = allOf(termTests(terms.shift()));
    return isNegated ? (point, trial) => !test(point, trial) : test;
  }
  while (terms.length) {
    take("and");
    const either = [single()];
    while (take("or")) either.push(single());
    tests.push(either[1] ? (point, trial) => either.some((test) => test(point, trial)) : either[0]);
  }
  return allOf(tests);
}

// Reading a search, such as `not (PCA or KNN) 1<C<2`. Every term must hold, or one that `or` joins to it.

import { rewriter } from "./phrases.js";
import { FIELDS, QueryError, termTest, wholeTreeTest } from "./terms.js";
import { runs } from "./trials.js";
import { data } from "./unpack.js";

const QUERY_TOKEN = /"(?:[^"\\]|\\.)*"|->|[<>!=]=|\s\(|[=<>≤≥≠"(),→]|(?:[^\s=<>≤≥≠"(),→!-]|-(?!>)|!(?!=))+/g;
const SEPARATORS = [",", "->", "→", "and"];
const OPERATORS = new Map([
  ...["=", "!=", "<", "<=", ">", ">="].map((sign) => [sign, sign]),
  ...Object.entries({ "==": "=", "≠": "!=", "≤": "<=", "≥": ">=" }),
]);
const DEEPEST = 100;
const spelt = rewriter(
  [...FIELDS.keys()],
  [...runs.flatMap(({ name, id }) => [name, id]), ...data.tasks, ...data.strategies],
);

const allOf = (tests) => (tests[1] ? (point, trial) => tests.every((test) => test(point, trial)) : tests[0]);

// A filter's `holds`, which is undefined for an empty query, and its `terms`, each with its own test.
export function readQuery(query) {
  const whole = wholeTreeTest(query.trim());
  if (whole) return { holds: whole, terms: [] };
  const [tokens, terms] = [[...(spelt(query.trim()).match(QUERY_TOKEN) ?? [])], []];
  const isNext = (...words) => words.includes(tokens[0]?.trim().toLowerCase()) && !OPERATORS.has(tokens[1]);
  const take = (...words) => isNext(...words) && tokens.shift();
  const endsTerm = () => !tokens.length || ["(", ")", ",", "->", "→"].includes(tokens[0].trim());

  function term() {
    if (OPERATORS.has(tokens[0]))
      throw new QueryError(`${tokens[0]} needs a name before it and a value after it.`);
    if (endsTerm() || isNext("or", "and")) throw new QueryError("write a or b, a and b, or not a.");
    const words = [tokens.shift()];
    while (OPERATORS.has(tokens[0])) {
      words.push(OPERATORS.get(tokens.shift()));
      if (!endsTerm() && !OPERATORS.has(tokens[0])) words.push(tokens.shift());
      else break;
    }
    terms.push({ words, holds: termTest(words) });
    return terms.at(-1).holds;
  }

  function bracket(depth) {
    const test = all(depth + 1);
    if (!take(")")) throw new QueryError("a bracket is not closed.");
    return test ?? (() => true);
  }

  function single(depth) {
    if (depth > DEEPEST) throw new QueryError("it is nested too deeply.");
    if (take("not")) {
      const test = single(depth + 1);
      return (point, trial) => !test(point, trial);
    }
    if (take("(")) return bracket(depth);
    // As in KNN(p=1), a bracket with no space before it belongs to its term.
    const test = term();
    return tokens[0] === "(" && take("(") ? allOf([test, bracket(depth)]) : test;
  }

  function all(depth) {
    const tests = [];
    while (tokens.length && tokens[0] !== ")") {
      if (take(...SEPARATORS)) continue;
      const either = [single(depth)];
      while (take("or")) either.push(single(depth));
      tests.push(either[1] ? (point, trial) => either.some((test) => test(point, trial)) : either[0]);
    }
    return allOf(tests);
  }

  const holds = all(0);
  if (tokens.length) throw new QueryError("a bracket is closed that was not opened.");
  return { holds, terms };
}

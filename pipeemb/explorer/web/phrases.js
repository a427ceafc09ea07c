// What the page prints as prose, such as `trial 17` or `Search C in 1 to 10`, rewritten as a search's terms.

import { columns } from "./parameters.js";
import { quoted } from "./pipelines.js";

export const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const anyOf = (words) =>
  words
    .toSorted((a, b) => b.length - a.length)
    .map(escaped)
    .join("|") || "(?!)";

const NUMBER = String.raw`(-?\.?\d[^\s,;)]*)`;
const NAME = String.raw`(?<![^\s,(])([^\s=,("]+)`;
const SETTING = anyOf(columns.map(({ name }) => name));

// `rbf, poly or 1 to 10`, as alternatives. A tuple keeps its commas.
function oneOf(name, list) {
  const terms = list.split(/(?:, | or | and )(?![^(]*\))/).map((item) => {
    const ends = item.match(new RegExp(`^${NUMBER} to ${NUMBER}$`));
    return ends ? `${ends[1]}<=${quoted(name)}<=${ends[2]}` : `${quoted(name)}=${quoted(item)}`;
  });
  return terms.join(" or ");
}

// A sentence of the advice stands for the values that it speaks of first.
const SENTENCES = [
  ["^Drop the component (.+?)(?:: .*|\\.)?$", (name) => JSON.stringify(name)],
  [`^(?:Search |Keep )?(${SETTING}) in (.+?)(?:, not .*|: .*|\\.)?$`, (name, list) => oneOf(name, list)],
  [`^Consider widening (${SETTING}) to (.+?)(?:: .*|\\.)?$`, (name, list) => oneOf(name, list)],
  [`^(?:Drop )?(.+?) from (${SETTING})(?:: .*|\\.)?$`, (list, name) => oneOf(name, list)],
].map(([pattern, write]) => [new RegExp(pattern, "i"), write]);

// `fields` are the names of what a trial has, and `names` those of runs, which may hold spaces.
export function rewriter(fields, names) {
  const phrases = [...fields, ...names].filter((name) => /[ (]/.test(name));
  const fieldNames = fields.map((name) => (phrases.includes(name) ? JSON.stringify(name) : name));
  const spaced = anyOf(columns.map(({ name }) => name).filter((name) => name.includes(" ")));
  const rewrites = [
    [String.raw`(?<![\w"])(${spaced})(?=\s*[=<>!≤≥≠]| above | below )`, (name) => JSON.stringify(name)],
    [String.raw`([^\s,("]+ feeds [^\s,)"]*\w)`, (link) => `${JSON.stringify(link)}=True`],
    [`(?<![^\\s,(=])(${anyOf(phrases)})(?!\\w)`, (name) => JSON.stringify(name)],
    [String.raw`(?<=\w)\.\s*$|(?<=\d):(?= )`, () => ""],
    [String.raw`(?<![^\s(])(\d+) folds?\b`, (count) => `folds=${count}`],
    [
      String.raw`${NAME}(?:\s*=\s*|\s+(?:in |from )?)${NUMBER} to ${NUMBER}`,
      (name, low, high) => `${low}<=${name}<=${high}`,
    ],
    [`${NAME} between ${NUMBER} and ${NUMBER}`, (name, low, high) => `${low}<${name}<${high}`],
    [` (above|below) ${NUMBER}`, (side, number) => (side === "above" ? ">" : "<") + number],
    [`(?<![^\\s,(])(${anyOf(fieldNames)}) ${NUMBER}(?=[\\s,)]|$)`, (name, number) => `${name}=${number}`],
  ].map(([pattern, write]) => [new RegExp(String.raw`${pattern}|("(?:[^"\\]|\\.)*")`, "gi"), write]);

  return (query) => {
    const isPlain = !/[=<>]/.test(query.split(": ")[0]);
    const [sentence, say] = (isPlain && SENTENCES.find(([pattern]) => pattern.test(query))) || [];
    if (sentence) return say(...query.match(sentence).slice(1));
    // The last group of each pattern is text in quotes, which stays as it is.
    return rewrites.reduce(
      (text, [pattern, write]) => text.replace(pattern, (_, ...groups) => groups.at(-3) ?? write(...groups)),
      query,
    );
  };
}

// What a set of pipelines shares, beside how common that is among all that are in view.

import { asNumber, rounded } from "./dom.js";
import { columns } from "./parameters.js";

const MOST_TRAITS = 8;

// How often each of a column's values occurs.
function tally({ values, codes }, members) {
  const counts = new Uint32Array(values.length + 1);
  for (const point of members) counts[codes[point]]++;
  return counts.subarray(1);
}

const total = (counts, [first, last] = [0, counts.length]) =>
  counts.subarray(first, last + 1).reduce((sum, times) => sum + times, 0);

// The commonest value, or the range of a setting whose values are numbers.
function trait({ values }, counts) {
  const commonest = counts.indexOf(counts.reduce((a, b) => Math.max(a, b)));
  const span = [counts.findIndex(Boolean), counts.findLastIndex(Boolean)];
  const ends = span.map((at) => asNumber(values[at]));
  return ends.includes(null) || !(ends[0] < ends[1]) || counts[commonest] >= 0.8 * total(counts)
    ? { text: values[commonest], span: [commonest, commonest] }
    : { text: ends.map((end) => rounded(end)).join(" to "), span };
}

export function sharedBy(members, everything) {
  if (members.length === everything.length) return [];
  const traits = columns.flatMap((column) => {
    const counts = tally(column, members);
    if (total(counts) < members.length / 2) return [];
    const [{ text, span }, usually] = [trait(column, counts), tally(column, everything)];
    const [share, usual] = [total(counts, span) / members.length, total(usually, span) / everything.length];
    // A parameter that fills its whole range says nothing that its component has not.
    const narrowed = total(counts, span) / total(counts) > (1.15 * total(usually, span)) / total(usually);
    const surprise = share * Math.log(share / Math.max(usual, 1e-3));
    return share >= 0.5 && narrowed ? [{ name: column.name, text, share, usual, surprise }] : [];
  });
  return traits.sort((a, b) => b.share - a.share || b.surprise - a.surprise).slice(0, MOST_TRAITS);
}

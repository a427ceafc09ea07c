// What a set of pipelines shares, beside how common that is among all that are in view.

import { rounded } from "./dom.js";
import { asNumber, pieceSettings, points } from "./pipelines.js";
import { data } from "./unpack.js";

const MOST_TRAITS = 8;

// By name, how often each value occurs.
export function tally(members) {
  const uses = new Uint32Array(data.pieces.length);
  for (const point of members) for (const piece of points.parts[point]) uses[piece]++;
  const counts = new Map();
  for (const [piece, times] of uses.entries()) {
    if (!times) continue;
    for (const [name, value] of pieceSettings(piece)) {
      if (!counts.has(name)) counts.set(name, new Map());
      counts.get(name).set(value, (counts.get(name).get(value) ?? 0) + times);
    }
  }
  return counts;
}

const total = (counts, covers = () => true) =>
  [...(counts ?? [])].reduce((sum, [value, times]) => sum + covers(value) * times, 0);

// The commonest value, or the range of a setting whose values are numbers.
function trait(counts) {
  const [commonest, times] = [...counts].reduce((a, b) => (b[1] > a[1] ? b : a));
  const numbers = [...counts.keys()].map(asNumber).sort((a, b) => a - b);
  if (numbers.includes(null) || times >= 0.8 * total(counts))
    return { text: commonest, covers: (value) => value === commonest };
  const [low, high] = [numbers[0], numbers.at(-1)];
  return {
    text: `${rounded(low)} to ${rounded(high)}`,
    covers: (value) => Number(value) >= low && Number(value) <= high,
  };
}

export function sharedBy(members, everything) {
  if (members.length === everything.length) return [];
  const usually = tally(everything);
  const traits = [...tally(members)].map(([name, counts]) => {
    const { text, covers } = trait(counts);
    const [share, usual] = [
      total(counts, covers) / members.length,
      total(usually.get(name), covers) / everything.length,
    ];
    // A parameter that fills its whole range says nothing that its component has not.
    const narrowed =
      total(counts, covers) / total(counts) >
      (1.15 * total(usually.get(name), covers)) / (total(usually.get(name)) || 1);
    return { name, text, share, usual, narrowed, surprise: share * Math.log(share / Math.max(usual, 1e-3)) };
  });
  return traits
    .filter(({ share, narrowed }) => share >= 0.5 && narrowed)
    .sort((a, b) => b.share - a.share || b.surprise - a.surprise)
    .slice(0, MOST_TRAITS);
}

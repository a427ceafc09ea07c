// Finding pipelines: every word of the query must hold, as in `PCA KNN weights=distance n_neighbors>5`.

import { byId, counted } from "./dom.js";
import { asNumber, pieceSettings, points } from "./pipelines.js";
import { update } from "./state.js";
import { data } from "./unpack.js";

const TYPING_PAUSE = 150;
const COMPARISONS = {
  ">=": (a, b) => a >= b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  "<": (a, b) => a < b,
};

function settingTest(word) {
  const [, name, operator = "=", wanted = word] = word.match(/^(.+?)(>=|<=|[=<>])(.+)$/) ?? [];
  const number = asNumber(wanted);
  const isNamed = (key) =>
    !name || key === name || [".", ":", "__"].some((joint) => key.endsWith(joint + name));
  function fits(value) {
    if (number !== null)
      return (
        asNumber(value) !== null &&
        (COMPARISONS[operator]?.(Number(value), number) ?? Number(value) === number)
      );
    return operator === "=" && value.startsWith(wanted);
  }
  return (key, value) => isNamed(key.toLowerCase()) && fits(value.toLowerCase());
}

function piecesMatching(word) {
  if (asNumber(word) === null && !/.[=<>]./.test(word))
    return data.pieces.map((text) => text.toLowerCase().includes(word));
  const test = settingTest(word);
  return data.pieces.map((_, piece) =>
    [...pieceSettings(piece)].some(
      ([key, value]) => test(key, value) || (value.toLowerCase().includes(word) && asNumber(word) === null),
    ),
  );
}

function search(query) {
  const words = query
    .toLowerCase()
    .replace(/\s*([=<>]+)\s*/g, "$1")
    .split(/\s+/)
    .filter(Boolean);
  const tests = words.map(piecesMatching);
  const matches = words.length
    ? Uint8Array.from(points.parts, (parts) => tests.every((hit) => parts.some((piece) => hit[piece])))
    : null;
  update({ matches });
  byId("matches").textContent = matches
    ? counted(
        matches.reduce((sum, hit) => sum + hit, 0),
        "pipeline",
      )
    : "";
}

export function showSearch() {
  let waiting;
  byId("search").oninput = ({ target }) => {
    clearTimeout(waiting);
    waiting = setTimeout(() => search(target.value), TYPING_PAUSE);
  };
}

// The cheapest edits between two trees of { name, value, children }, by Zhang and Shasha's algorithm.

const MOST_EDITED_PAIRS = 250_000;
const UNRELATED = 2 ** -13; // among equally cheap edits, prefer to change a setting to its like

function inPostOrder(steps) {
  const [nodes, left] = [[], []];
  function add(node) {
    const first = nodes.length;
    node.children.forEach(add);
    nodes.push(node);
    left.push(first);
  }
  add({ name: "", value: null, children: steps });
  const tops = [...new Map(left.map((first, at) => [first, at])).values()].sort((a, b) => a - b);
  return { nodes, left, tops };
}

export const isSameNode = (one, other) => one.name === other.name && one.value === other.value;

// A map from each node that stays or is changed to its partner, both ways. Null if the trees are too large.
export function partnersOf(before, after) {
  const [old, now] = [before, after].map(inPostOrder);
  if (old.nodes.length * now.nodes.length > MOST_EDITED_PAIRS) return null;
  const trees = old.nodes.map(() => []);
  const rename = (one, other) => (isSameNode(one, other) ? 0 : one.name === other.name ? 1 : 1 + UNRELATED);

  function forests(a, b) {
    const [first, otherFirst] = [old.left[a], now.left[b]];
    const table = Array.from({ length: a - first + 2 }, (_, x) =>
      Array.from({ length: b - otherFirst + 2 }, (_, y) => x + y),
    );
    // The cell that is left when the last trees of two forests are matched, and the cost with them.
    function matched(x, y) {
      const [i, j] = [first + x - 1, otherFirst + y - 1];
      const [rest, otherRest] = [old.left[i] - first, now.left[j] - otherFirst];
      const whole = !rest && !otherRest;
      const cost = whole
        ? table[x - 1][y - 1] + rename(old.nodes[i], now.nodes[j])
        : table[rest][otherRest] + trees[i][j];
      return { i, j, whole, cost, next: whole ? [x - 1, y - 1] : [rest, otherRest] };
    }
    for (let x = 1; x < table.length; x++)
      for (let y = 1; y < table[0].length; y++) {
        const { i, j, whole, cost } = matched(x, y);
        table[x][y] = Math.min(table[x - 1][y] + 1, table[x][y - 1] + 1, cost);
        if (whole) trees[i][j] = table[x][y];
      }
    return { table, matched };
  }

  for (const a of old.tops) for (const b of now.tops) forests(a, b);
  const partners = new Map();
  const pending = [[old.nodes.length - 1, now.nodes.length - 1]];
  for (const [a, b] of pending) {
    const { table, matched } = forests(a, b);
    let [x, y] = [table.length - 1, table[0].length - 1];
    while (x && y) {
      const { i, j, whole, cost, next } = matched(x, y);
      if (table[x][y] === cost) {
        if (whole) partners.set(old.nodes[i], now.nodes[j]).set(now.nodes[j], old.nodes[i]);
        else pending.push([i, j]);
        [x, y] = next;
      } else if (table[x][y] === table[x - 1][y] + 1) x--;
      else y--;
    }
  }
  return partners;
}

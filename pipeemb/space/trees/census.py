"""What a set of trees shows of their space: the components, the links and each setting's values."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from random import Random
from statistics import median
from typing import Any

from pipeemb.pipeline import Pipeline
from pipeemb.space.choices import Domain, is_finite, typed
from pipeemb.space.domains import Range
from pipeemb.space.trees.anatomy import CONSTANT, anatomy, link_name

ROOT, SIZE = "root", "tree size"
_MOST_EXAMPLES = 4_000
_MOST_LISTED = 12  # a setting with more numbers than this has a range
_MOST_LINKS, _FEWEST_LINKED = 60, 5


def examples_of(trees: Iterable[Pipeline]) -> list[Pipeline]:
    """A sample that stands for the trees: it has every root, component and word, and each number's ends."""
    distinct = sorted(set(trees), key=lambda tree: tree.text)
    if len(distinct) <= _MOST_EXAMPLES:
        return distinct
    Random(0).shuffle(distinct)
    first: dict[Hashable, Pipeline] = {}
    numbers: dict[str, dict[float, Pipeline]] = {}
    for tree in distinct:
        root, components, _, settings = anatomy(tree)
        for fact in ((ROOT, root), *components):
            first.setdefault(fact, tree)
        numbers.setdefault(SIZE, {}).setdefault(len(components), tree)
        for name, text in settings:
            if is_finite(value := typed(text)):
                numbers.setdefault(name, {}).setdefault(value, tree)
            else:
                first.setdefault((name, text), tree)
    kept = {*distinct[:_MOST_EXAMPLES], *first.values()}
    for own in numbers.values():
        kept.update(own[number] for number in [*list(own)[: _MOST_LISTED + 1], min(own), max(own)])
    return sorted(kept, key=lambda tree: tree.text)


class Census:
    """`domains` has the root, each component, the commonest links, the size, and each named setting."""

    def __init__(self, trees: Sequence[Pipeline]) -> None:
        parts = list(map(anatomy, trees))
        roots = Counter(each.root for each in parts if each.root is not None)
        components = Counter(name for each in parts for name in dict.fromkeys(each.components))
        links = Counter(link for each in parts for link in dict.fromkeys(each.links))
        values: dict[str, list[Any]] = {}
        for each in parts:
            for name, text in each.settings:
                values.setdefault(name, []).append(typed(text))

        self.roots = [name for name, _ in roots.most_common()]
        self.components = dict(components.most_common())
        common = [link for link, count in links.most_common() if _FEWEST_LINKED <= count < len(parts)]
        self.links = {link: link_name(link) for link in common[:_MOST_LINKS]}
        self.settings = {name: _domain(own) for name, own in sorted(values.items())}
        self.domains: dict[str, Domain] = {
            **({ROOT: list(self.roots)} if roots else {}),
            **{
                name: [False, True] if count < len(parts) else [True]
                for name, count in self.components.items()
            },
            **{name: [False, True] for name in self.links.values()},
            SIZE: _domain([len(each.components) for each in parts]),
            **{name: domain for name, domain in self.settings.items() if name != CONSTANT},
        }


def _domain(values: list[Any]) -> Domain:
    distinct = list({repr(value): value for value in values}.values())
    numbers = sorted(filter(is_finite, distinct))
    words = sorted((value for value in distinct if not is_finite(value)), key=repr)
    if len(numbers) <= _MOST_LISTED or not math.isfinite(numbers[-1] - numbers[0]):
        return [*numbers, *words]
    low, high, middle = numbers[0], numbers[-1], median(numbers)
    is_log = low > 0 and high > 30 * low and middle < low + (high - low) / 5
    scale = Range(low, high, all(isinstance(number, int) for number in numbers), is_log)
    return [scale, *words] if words else scale

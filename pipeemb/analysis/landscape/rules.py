"""Short rules that describe a set of pipelines, such as the best ones."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import xlogy

from pipeemb.space.table import Column

MOST_RULES = 5
MOST_CHOICES = 4  # in one rule, where both ends of a range count once
_BEAM = 12
_MOST_CUTS = 40
_EVIDENCE = math.log(20)


class _Condition(NamedTuple):
    choice: int
    relation: str  # "=", "≠" or, for either end of a range of numbers, "in"
    word: str = ""


def find_rules(choices: Sequence[Column], wanted: np.ndarray, losses: np.ndarray) -> pd.DataFrame:
    """A row per rule: how many `pipelines` it covers, the share of them that are wanted (`precision`), the
    share of the wanted that it covers (`recall`), and their median loss.

    Each rule is the best for what earlier ones left. A condition must explain more than it takes to name
    it, so chance gives no rule.
    """
    listed = [each for number, choice in enumerate(choices) for each in _conditions(number, choice)]
    conditions, bits = [condition for condition, _ in listed], np.array([bits for _, bits in listed])
    rows: list[tuple[str, int, float, float, float]] = []
    left = np.ones(len(wanted), bool)
    while listed and len(rows) < MOST_RULES and (best := _best_rule(conditions, bits, wanted, left)):
        covered = np.unpackbits(np.bitwise_and.reduce(bits[list(best)]), count=len(wanted)).astype(bool)
        if wanted[covered & left].mean() <= wanted.mean():  # merely the least bad of what is left
            break
        text = _in_words([conditions[number] for number in best], choices, covered)
        hits, median = (covered & wanted).sum(), pd.Series(losses[covered]).median()
        rows.append((text, covered.sum(), hits / covered.sum(), hits / wanted.sum(), median))
        left &= ~covered
    return pd.DataFrame(rows, columns=["rule", "pipelines", "precision", "recall", "median_loss"])


def _conditions(number: int, choice: Column) -> Iterator[tuple[_Condition, np.ndarray]]:
    cuts = choice.cuts(_MOST_CUTS)
    codes = sorted(np.unique(choice.words[choice.words >= 0]), key=choice.label)
    for code, word in zip(codes, map(choice.label, codes), strict=True):
        yield _Condition(number, "=", word), np.packbits(choice.words == code)
        if len(codes) > 2 or np.isfinite(choice.numbers).any():
            yield _Condition(number, "≠", word), np.packbits(choice.active & (choice.words != code))
    for cut in cuts:
        yield _Condition(number, "in"), np.packbits(choice.numbers < cut)
        yield _Condition(number, "in"), np.packbits(choice.numbers >= cut)


def _best_rule(
    conditions: list[_Condition], bits: np.ndarray, wanted: np.ndarray, left: np.ndarray
) -> tuple[int, ...]:
    """Beam search. Returns the conditions by number, or none if no rule is worth its length."""
    targets, price = np.packbits(wanted & left), math.log(len(conditions))
    owner = np.array([condition.choice for condition in conditions])
    beam: list[tuple[tuple[int, ...], np.ndarray]] = [((), np.packbits(left))]
    best: tuple[float, tuple[int, ...]] = _EVIDENCE, ()
    for length in range(1, 2 * MOST_CHOICES + 1):
        found: dict[bytes, tuple[float, tuple[int, ...], np.ndarray]] = {}
        for rule, covered in beam:
            narrower, used = bits & covered, np.unique(owner[list(rule)])
            sizes, hits = (np.bitwise_count(part).sum(axis=1) for part in (narrower, narrower & targets))
            gains = _gain(hits, sizes, (wanted & left).sum(), left.sum())
            gains[sizes == np.bitwise_count(covered).sum()] = 0
            if len(used) == MOST_CHOICES:
                gains[~np.isin(owner, used)] = 0
            for number in np.argsort(-gains, kind="stable")[:_BEAM]:
                if gains[number] > 0:
                    entry = gains[number], (*rule, number), narrower[number].copy()
                    found.setdefault(narrower[number].tobytes(), entry)
        ordered = sorted(found.values(), key=lambda entry: -entry[0])[:_BEAM]
        if ordered and ordered[0][0] - length * price > best[0]:
            best = ordered[0][0] - length * price, ordered[0][1]
        beam = [(rule, covered) for _, rule, covered in ordered]
    return best[1]


def _gain(hits: np.ndarray, sizes: np.ndarray, all_hits: int, everyone: int) -> np.ndarray:
    """The log-likelihood gained by giving the covered pipelines a rate of their own, where it is higher."""

    def likelihood(some: np.ndarray | int, of: np.ndarray | int) -> np.ndarray:
        return xlogy(some, some) + xlogy(of - some, of - some) - xlogy(of, of)

    hits, sizes = hits.astype(float), sizes.astype(float)
    split = likelihood(hits, sizes) + likelihood(all_hits - hits, everyone - sizes)
    return np.where(hits * everyone > all_hits * sizes, split - likelihood(all_hits, everyone), 0)


def _in_words(rule: list[_Condition], choices: Sequence[Column], covered: np.ndarray) -> str:
    """Components first, also those that a parameter implies. A range is that of the covered pipelines."""
    parts = {}
    for number, choice in enumerate(choices):
        own = [condition for condition in rule if condition.choice == number]
        words = np.unique(choice.words[covered])
        if any(condition.relation == "in" for condition in own):
            parts[number] = f"= {choice.span(covered)}"
        elif len(words) == 1 and words[0] >= 0 and (own or _is_implied(choice, rule, choices)):
            parts[number] = f"= {choice.label(words[0])}"
        elif own:
            parts[number] = f"≠ {', '.join(sorted(condition.word for condition in own))}"
    order = sorted(parts, key=lambda number: not choices[number].dimension.picks_component)
    return " and ".join(f"{choices[number].name} {parts[number]}" for number in order)


def _is_implied(choice: Column, rule: list[_Condition], choices: Sequence[Column]) -> bool:
    return choice.dimension.picks_component and any(
        np.ptp(choice.words[choices[condition.choice].active]) == 0 for condition in rule
    )

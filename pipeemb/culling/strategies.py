"""The names of strategies: ours, and the culling paper's 33."""

import re
from dataclasses import dataclass
from numbers import Integral

from pipeemb.errors import PipeembError, require, unknown
from pipeemb.wording import short_studies

CULLING_KINDS = ("oracle", "landmarked", "leaderboard", "portfolio", "tailored", "random", "narrowed")
KINDS = ("baseline", "avatar", "r30", "dynamic", "guided", *CULLING_KINDS)
_LETTERS = {
    "o": "oracle",
    "l": "landmarked",
    "m": "leaderboard",
    "p": "portfolio",
    "t": "tailored",
    "r": "random",
}

PAPER_STRATEGIES = (
    "baseline",
    "avatar",
    "r30",
    *(f"{letter}{base}-k{k}" for letter in "OLM" for base in (1, 2) for k in (1, 4, 8, 10, 19)),
)


def titled(name: str) -> str:
    """What readers see for a strategy or one of its runs. Options, files and tables keep the name itself."""
    return re.sub(r"^avatar(?=$| seed \d+$| on )", "no knowledge", short_studies(name))


def retitled(sentence: str) -> str:
    """The same within a sentence about our own runs, where it needs quotation marks."""
    return re.sub(r"\bavatar\b(?![-/.]\w)", "“no knowledge”", sentence)


@dataclass(frozen=True)
class Strategy:
    name: str
    kind: str
    base: int | None = None  # the paper's index: 1 is opportunistic knowledge, 2 systematic
    k: int | None = None

    @property
    def culls(self) -> bool:
        """Whether `cull` makes its space smaller before the search."""
        return self.kind in CULLING_KINDS

    @property
    def needs_knowledge(self) -> bool:
        return self.culls or self.kind == "guided"

    @property
    def validity(self) -> bool:
        """Whether pipelines that cannot work are skipped. The paper's baseline and r30 run them."""
        return self.kind not in ("baseline", "r30")


def parse_strategy(name: str | Strategy, k: int | None = None) -> Strategy:
    """Read `leaderboard`, `portfolio-k8` or `M1-k4`, in any letter case. `k` serves a name that has none."""
    if isinstance(name, Strategy):
        return parse_strategy(name.name, k if name.k is None else name.k)
    require(name, str, "The strategy")
    require(k, Integral | None, "k")
    match = re.fullmatch(r"(?:([a-z])([12])|([a-z]+|r30))(?:[-_]k(\d{1,9}))?", str(name).strip().lower())
    letter, base, word, own_k = match.groups() if match else (None,) * 4
    kind = _LETTERS.get(letter or "", word)
    if kind not in KINDS:
        raise unknown("strategy", name, [*KINDS, "M1-k4", "L2-k10"])
    head = f"{letter.upper()}{base}" if letter else kind
    if kind == "narrowed" or kind not in (*CULLING_KINDS, "dynamic"):
        if own_k:
            raise PipeembError(f"{kind} keeps no chosen number of predictors. Leave out -k{own_k}.")
        return Strategy(head, kind)
    k = int(own_k) if own_k else k
    if k is not None and k < 1:
        raise PipeembError(f"k is {k}, and a strategy must keep at least one predictor.")
    return Strategy(f"{head}-k{k}" if own_k else head, kind, int(base) if base else None, k)


def default_k(predictors: int) -> int:
    """Two of a handful of predictors, and otherwise four."""
    return min(predictors, 2 if predictors < 8 else 4)

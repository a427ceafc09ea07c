"""The record of one change to a space, whether knowledge or trials led to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pipeemb.space.choices import Domain, as_range, describe, identical, listed
from pipeemb.space.domains import Range

_MOST_BRANCHES_SAID, _MOST_REPEATED = 4, 6


@dataclass(frozen=True)
class Change:
    action: str  # narrow, drop, widen, or no difference
    parameter: str
    was: Domain
    now: Domain
    evidence: str
    absent: str = "None"  # what None is called
    branches: Mapping[str, Domain] = field(default_factory=dict)  # of `now`, as a Dimension has them

    @property
    def dropped(self) -> str:
        """The listed values that went, or else the ends of a range."""
        was, now = as_range(self.was), as_range(self.now)
        if isinstance(was, Range) and isinstance(now, Range) and _step(was) == _step(now):
            ends = {f"below {now.low:g}": now.low > was.low, f"above {now.high:g}": now.high < was.high}
            return " and ".join(words for words, is_cut in ends.items() if is_cut)
        gone = [old for old in listed(self.was) if not any(_stays(old, new) for new in listed(self.now))]
        return self.in_words(gone)

    def in_words(self, domain: Domain) -> str:
        values = [self.absent if value is None else value for value in listed(domain)]
        if all(isinstance(value, int | float) for value in values):
            values.sort()
        return describe(values, len(values))

    def row(self) -> dict[str, str]:
        words = {"was": self.in_words(self.was), "now": self.in_words(self.now), "dropped": self.dropped}
        if self.action == "widen" and len(was := listed(self.was)) > _MOST_REPEATED:
            words["now"] = f"{self.in_words([each for each in listed(self.now) if each not in was])} as well"
        if len(self.branches) > _MOST_BRANCHES_SAID:
            words["now"] += " (as far as each branch allows)"
        elif {self.in_words(domain) for domain in self.branches.values()} - {words["now"]}:
            own = (f"{self.in_words(domain)} where {where}" for where, domain in self.branches.items())
            words["now"] += f" ({'; '.join(own)})"
        return {"action": self.action, "parameter": self.parameter, **words, "evidence": self.evidence}


def _step(scale: Range) -> float | None:
    return scale.grid[1] if scale.grid else None


def _stays(old: object, new: object) -> bool:
    return identical(old, new) or (isinstance(old, Range) and isinstance(new, Range))

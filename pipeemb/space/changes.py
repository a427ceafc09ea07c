"""The record of one change to a space, whether knowledge or trials led to it."""

from dataclasses import dataclass

from pipeemb.space.choices import Domain, describe, identical, listed
from pipeemb.space.domains import Range


@dataclass(frozen=True)
class Change:
    action: str  # narrow, drop, widen, or no difference
    parameter: str
    was: Domain
    now: Domain
    evidence: str
    absent: str = "None"  # what None is called

    @property
    def dropped(self) -> str:
        """The listed values that went, or else the ends of a range."""
        was, now = self.was, self.now
        if isinstance(was, Range) and isinstance(now, Range):
            ends = {f"below {now.low:g}": now.low > was.low, f"above {now.high:g}": now.high < was.high}
            return " and ".join(words for words, is_cut in ends.items() if is_cut)
        gone = [old for old in listed(was) if not any(_stays(old, new) for new in listed(now))]
        return self.in_words(gone)

    def in_words(self, domain: Domain) -> str:
        values = [self.absent if value is None else value for value in listed(domain)]
        if all(isinstance(value, int | float) for value in values):
            values.sort()
        return describe(values, len(values))

    def row(self) -> dict[str, str]:
        words = {"was": self.in_words(self.was), "now": self.in_words(self.now), "dropped": self.dropped}
        return {"action": self.action, "parameter": self.parameter, **words, "evidence": self.evidence}


def _stays(old: object, new: object) -> bool:
    return identical(old, new) or (isinstance(old, Range) and isinstance(new, Range))

"""What one choice can be: an option out of a list, or a number out of a range."""

import math
from dataclasses import dataclass, field
from random import Random

_DIGITS = 6
_NEIGHBOUR_STEPS = (-0.2, -0.05, 0.05, 0.2)
_MUTATION_SPREAD = 0.2
_SLACK = 1e-8  # of a step, as steps add up inexactly


@dataclass(frozen=True)
class Options:
    """Values are the indices 0 to count - 1."""

    count: int
    default: int = 0

    def draw(self, rng: Random) -> int:
        return int(rng.random() * self.count)

    def others(self, value: int) -> list[int]:
        return [index for index in range(self.count) if index != value]

    def mutate(self, value: int, rng: Random) -> int:
        return (value + rng.randrange(1, self.count)) % self.count


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    integer: bool
    log: bool
    preferred: float | None = None
    grid: tuple[float, float] | None = field(default=None, repr=False)  # a start and a step to draw on

    def __post_init__(self) -> None:
        if not (self.low < self.high and math.isfinite(self.high - self.low)):
            raise ValueError("its bounds must be finite, the lower one first")
        if self.log and self.low <= 0:
            raise ValueError("a log scale must start above 0")

    @property
    def count(self) -> float:
        if self.grid:
            return max(len(self.steps), 1)
        return int(self.high) - int(self.low) + 1 if self.integer else math.inf

    @property
    def steps(self) -> range:
        """The numbers of steps from the grid's start that end inside. Without a grid, whole numbers."""
        return self._steps_within(self.low, self.high)

    def _steps_within(self, low: float, high: float) -> range:
        start, step = self.grid or (0, 1)
        return range(math.ceil((low - start) / step - _SLACK), math.floor((high - start) / step + _SLACK) + 1)

    def on_step(self, steps: int) -> float:
        start, step = self.grid or (0, 1)
        value = start + steps * step
        return round(value) if self.integer else float(f"{round(value, 15):.14g}")

    def is_on_step(self, value: float) -> bool:
        return not self.grid or bool(self._steps_within(value, value))

    def values(self, most: float = math.inf) -> list[float]:
        """Those of a range of whole numbers or with steps, evenly thinned to `most`."""
        return list(map(self.on_step, self.steps[:: max(math.ceil(self.count / most), 1)]))

    def ends_within(self, low: float, high: float) -> tuple[float, float] | None:
        """The least and the greatest number that it can draw between these."""
        low, high = max(low, self.low), min(high, self.high)
        if not (self.grid or self.integer):
            return (float(low), float(high)) if low <= high else None
        steps = self._steps_within(low, high)
        return (self.on_step(steps[0]), self.on_step(steps[-1])) if steps else None

    @property
    def default(self) -> float:
        return self.at(0.5) if self.preferred is None else self.preferred

    def read(self, value: object) -> float | None:
        """The number that `value` stands for, or None if the range lacks it."""
        try:
            number = float(value)  # type: ignore[arg-type]
        except (TypeError, ValueError, OverflowError):
            return None
        if self.integer:
            return int(number) if self.low <= number <= self.high and number.is_integer() else None
        # ConfigSpace rounds bounds and values to 13 decimals, each on its own.
        slack = 1e-13 + 1e-12 * abs(number)
        inside = math.isfinite(number) and self.low - slack <= number <= self.high + slack
        return min(max(number, self.low), self.high) if inside else None

    def text(self, value: float) -> str:
        return str(int(value)) if self.integer else repr(float(value))

    def position(self, value: float) -> float:
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def at(self, position: float, margin: float = 0.0) -> float:
        low, high = self.low - margin, self.high + margin
        value = low * (high / low) ** position if self.log else low + position * (high - low)
        if self.grid and (steps := self.steps):
            return self.on_step(min(max(round((value - self.grid[0]) / self.grid[1]), steps[0]), steps[-1]))
        if self.integer:
            return int(min(max(round(value), self.low), self.high))
        # Few digits read well, but a narrow range far from 0 needs more of them.
        extra = math.log10(max(abs(low), abs(high)) / (high - low))
        return min(max(float(f"{value:.{_DIGITS + max(0, int(extra))}g}"), self.low), self.high)

    def draw(self, rng: Random) -> float:
        if self.grid and (steps := self.steps):
            return self.on_step(rng.choice(steps))
        return self.at(rng.random(), margin=0.5 if self.integer else 0.0)

    def others(self, value: float) -> list[float]:
        near = {self.at(self.position(value) + step) for step in _NEIGHBOUR_STEPS}
        if self.grid:
            near |= {self.at(self.position(value + way * self.grid[1])) for way in (-1, 1) if not self.log}
        elif self.integer:
            near |= {other for other in (value - 1, value + 1) if self.low <= other <= self.high}
        return sorted(near - {value})

    def mutate(self, value: float, rng: Random) -> float:
        moved = self.at(rng.gauss(self.position(value), _MUTATION_SPREAD))
        return moved if moved != value else rng.choice(self.others(value))


def ranks(values: list[str]) -> dict[str, float]:
    """Positions from 0 to 1 for those of a parameter's listed values that are numbers, if several are."""
    numbers = {}
    for value in values:
        try:
            number = float(value)
        except ValueError:
            continue
        if not math.isnan(number):
            numbers[value] = number
    ordered = sorted(numbers, key=numbers.__getitem__)
    return {value: rank / (len(ordered) - 1) for rank, value in enumerate(ordered)} if ordered[1:] else {}

"""Good first pipelines: those that the knowledge expects to do best, each on other datasets."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

import numpy as np

from pipeemb.errors import PipeembError
from pipeemb.pipeline import Node, Pipeline
from pipeemb.space import Space
from pipeemb.space.usual import draw, usable
from pipeemb.surrogate.model import Surrogate
from pipeemb.surrogate.process import TRUSTED
from pipeemb.surrogate.profiles import Profiles

_DRAWN, _PARENTS = 1200, 8
# In units of the score: for each factor e of fit time, for each component, and for a pipeline that the
# knowledge seldom measured. Without the last two, a search of the network finds mostly its errors.
TIME_PRICE, _COMPONENT_PRICE, _STRANGER_PRICE = 0.03, 0.02, 0.06
_POOR = 0.4  # a mean score
QUICK_SECONDS = 0.1  # less than this makes no difference to anyone

Valid = Callable[[Pipeline], bool]


def familiar(surrogate: Surrogate, space: Space, valid: Valid | None = None) -> list[Pipeline]:
    """The valid pipelines of `space` that the knowledge measured on many datasets."""
    known = map(Pipeline.parse, require_profiles(surrogate).familiar)
    own = [space.adopt(each) for each in known if each in space]
    return list(dict.fromkeys(usable(space, own, valid))) if valid else own


def promising(
    surrogate: Surrogate, space: Space, seed: int = 0, valid: Valid | None = None
) -> list[Pipeline]:
    """Pipelines from all over `space`, and more near those that are expected to be best. Some are invalid."""
    pipelines = familiar(surrogate, space, valid) + draw(space, _DRAWN, seed)
    parents = _complementary(pipelines, _costs(surrogate, pipelines), _PARENTS, valid)
    return list(dict.fromkeys(pipelines + [near for parent in parents for near in space.neighbours(parent)]))


def openings(
    surrogate: Surrogate,
    space: Space,
    n: int,
    valid: Valid | None = None,
    candidates: list[Pipeline] | None = None,
) -> list[Pipeline]:
    """`n` pipelines of `space`, each of which adds most to those before it over the known datasets."""
    candidates = candidates or promising(surrogate, space, surrogate.seed, valid)
    return _complementary(candidates, _costs(surrogate, candidates), n, valid)


def complementary(costs: np.ndarray, wanted: Callable[[int], bool] = lambda _: True) -> Iterator[int]:
    """The rows of (candidates, datasets) in turn, each the `wanted` one that adds most to those before it."""
    best, left = costs.max(axis=0), np.ones(len(costs), bool)
    while left.any():
        # Once candidates add the same, the one that is better by itself goes first.
        with_each = np.minimum(costs, best).mean(axis=1) + 1e-3 * costs.mean(axis=1)
        for row in np.argsort(with_each, kind="stable").tolist():
            was_left, left[row] = left[row], False
            if was_left and wanted(row):
                best = np.minimum(best, costs[row])
                yield row
                break


def _complementary(
    candidates: list[Pipeline], costs: np.ndarray, n: int, valid: Valid | None
) -> list[Pipeline]:
    rows = complementary(costs, lambda row: valid is None or valid(candidates[row]))
    return [candidates[row] for row in islice(rows, n)]


def require_profiles(surrogate: Surrogate) -> Profiles:
    if surrogate.profiles is None:
        raise PipeembError("This surrogate has no knowledge of other datasets. Fit it with knowledge=.")
    return surrogate.profiles


def _costs(surrogate: Surrogate, pipelines: list[Pipeline]) -> np.ndarray:
    """(pipelines, datasets): the score, with a little added for time and for steps."""
    profiles = require_profiles(surrogate)
    outputs = profiles.outputs(pipelines)
    time = np.log(profiles.seconds_of(outputs) + QUICK_SECONDS)
    scores = profiles.scores_of(outputs)
    scores += (1 - TRUSTED**0.5) * (scores.mean(axis=1, keepdims=True) - scores)
    seen_of = profiles.features.seen_of
    known = {seen_of(Pipeline.parse(text)) for text in profiles.familiar}
    strangers = np.array([seen_of(pipeline) not in known for pipeline in pipelines])
    prices = TIME_PRICE * time + length_prices(pipelines) + _STRANGER_PRICE * strangers
    # What is poor on average, such as guessing the commonest class, leads on a dataset or two by chance.
    means = scores.mean(axis=1)
    prices += means > max(np.median(means), _POOR)
    return np.asarray(scores + prices[:, None])


def length_prices(pipelines: list[Pipeline]) -> np.ndarray:
    """Of pipelines with as many components, the one with fewer settings is a little cheaper."""
    return _COMPONENT_PRICE * np.array([sum(map(_length, pipeline.steps)) for pipeline in pipelines])


@lru_cache(maxsize=20_000)
def _length(step: Node) -> float:
    if step.qualified:  # a ConfigSpace's parameters are no components
        return 0.0
    return 1 + sum(1 if node.children else 0.01 for child in step.children for node in child.walk())

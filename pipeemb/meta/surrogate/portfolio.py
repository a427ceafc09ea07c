"""Good first pipelines: those that the knowledge expects to do best, each on other datasets."""

from collections.abc import Callable
from functools import cache
from random import Random

import numpy as np

from pipeemb.errors import PipeembError
from pipeemb.meta.surrogate.model import Surrogate
from pipeemb.meta.surrogate.process import TRUSTED
from pipeemb.meta.surrogate.profiles import Profiles
from pipeemb.meta.surrogate.sampling import draw
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space

_DRAWN, _ROUNDS, _PARENTS, _MUTANTS = 1200, 3, 8, 300
# In units of the score, for each factor e of fit time and for each step. The prices also keep a search of
# the model from its own errors, which are largest for long and slow pipelines, as few of those were measured.
TIME_PRICE, STEP_PRICE = 0.045, 0.02
QUICK_SECONDS = 0.1  # less than this makes no difference to anyone

Valid = Callable[[Pipeline], bool]


def promising(
    surrogate: Surrogate, space: Space, seed: int = 0, valid: Valid | None = None
) -> list[Pipeline]:
    """Pipelines from all over `space`, and more near those that are expected to be best. Some are invalid."""
    rng, valid = Random(f"promising {seed}"), valid and cache(valid)
    pipelines = list(
        dict.fromkeys([space.default, *space.neighbours(space.default), *draw(space, _DRAWN, seed)])
    )
    costs = _costs(surrogate, pipelines)
    for _ in range(_ROUNDS):
        parents = _complementary(pipelines, costs, _PARENTS, valid)
        near = [neighbour for parent in parents for neighbour in space.neighbours(parent)]
        near += [space.mutate(rng.choice(near), rng) for _ in range(_MUTANTS if near else 0)]
        seen = set(pipelines)
        new = [each for each in dict.fromkeys(near) if each not in seen]
        pipelines, costs = pipelines + new, np.vstack([costs, _costs(surrogate, new)])
    return pipelines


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


def _complementary(
    candidates: list[Pipeline], costs: np.ndarray, n: int, valid: Valid | None
) -> list[Pipeline]:
    best, chosen = costs.max(axis=0), list[Pipeline]()
    usable = np.ones(len(candidates), bool)
    while len(chosen) < n and usable.any():
        # Once pipelines add the same, the one that is better by itself goes first.
        with_each = np.minimum(costs, best).mean(axis=1) + 1e-3 * costs.mean(axis=1)
        for row in np.argsort(with_each, kind="stable"):
            was_usable, usable[row] = usable[row], False
            if was_usable and (valid is None or valid(candidates[row])):
                best = np.minimum(best, costs[row])
                chosen.append(candidates[row])
                break
    return chosen


def require_profiles(surrogate: Surrogate) -> Profiles:
    if surrogate.profiles is None:
        raise PipeembError("This surrogate has no knowledge of other datasets. Fit it with knowledge=.")
    return surrogate.profiles


def _costs(surrogate: Surrogate, pipelines: list[Pipeline]) -> np.ndarray:
    """(pipelines, datasets): the score, with a little added for time and for steps."""
    profiles = require_profiles(surrogate)
    outputs = profiles.outputs(pipelines)
    time = np.log(profiles.seconds_of(outputs, surrogate.rows) + QUICK_SECONDS)
    scores = profiles.scores_of(outputs)
    scores += (1 - TRUSTED**0.5) * (scores.mean(axis=1, keepdims=True) - scores)
    return np.asarray(scores + (TIME_PRICE * time + step_prices(pipelines))[:, None])


def step_prices(pipelines: list[Pipeline]) -> np.ndarray:
    """Of pipelines that are otherwise equal, the one with fewer settings costs a little less."""
    steps = ([step for step in each.steps if not step.qualified] for each in pipelines)
    return STEP_PRICE * np.array([sum(1 + len(step.children) / 100 for step in own) for own in steps])

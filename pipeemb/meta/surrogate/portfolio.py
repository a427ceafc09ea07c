"""Good first pipelines: those that the knowledge expects to do best, each on other datasets."""

from collections.abc import Callable
from random import Random

import numpy as np

from pipeemb.errors import PipeembError
from pipeemb.meta.surrogate.model import Surrogate
from pipeemb.meta.surrogate.profiles import Profiles
from pipeemb.meta.surrogate.sampling import draw
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space

_DRAWN, _ROUNDS, _MUTANTS, _BEST_PER_DATASET = 1500, 3, 600, 2
# In units of the score: for each factor e of fit time, and for each step, which may fail or cost time.
_TIME_PRICE, _STEP_PRICE = 0.012, 0.006
QUICK_SECONDS = 0.05  # less than this makes no difference to anyone


def promising(
    surrogate: Surrogate, space: Space, seed: int = 0, valid: Callable[[Pipeline], bool] | None = None
) -> list[Pipeline]:
    """Pipelines from all over `space`, and more near the expected best of each known dataset."""
    rng, pipelines = Random(f"promising {seed}"), draw(space, _DRAWN, seed)
    costs = _costs(surrogate, pipelines)
    for _ in range(_ROUNDS):
        best = np.argsort(costs, axis=0, kind="stable")[:_BEST_PER_DATASET].ravel()
        mutants = (space.mutate(pipelines[rng.choice(best)], rng) for _ in range(_MUTANTS))
        seen = set(pipelines)
        new = [each for each in dict.fromkeys(mutants) if each not in seen and (valid is None or valid(each))]
        pipelines, costs = pipelines + new, np.vstack([costs, _costs(surrogate, new)])
    return pipelines


def openings(
    surrogate: Surrogate,
    space: Space,
    n: int,
    valid: Callable[[Pipeline], bool] | None = None,
    candidates: list[Pipeline] | None = None,
) -> list[Pipeline]:
    """`n` pipelines of `space`, each of which adds most to those before it over the known datasets."""
    candidates = candidates or promising(surrogate, space, surrogate.seed, valid)
    costs = _costs(surrogate, candidates)
    best, chosen = costs.max(axis=0), []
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
    steps = np.array([0 if each.steps[0].qualified else len(each.steps) for each in pipelines])
    return np.asarray(profiles.scores_of(outputs) + (_TIME_PRICE * time + _STEP_PRICE * steps)[:, None])

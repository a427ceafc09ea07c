"""Fitting a landscape: learn profiles, lay them out, freeze the layout in a network, name it and judge it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from random import Random

import numpy as np

from pipeemb.atlas.atlas import REFERENCES, Atlas, assemble
from pipeemb.atlas.facts import LEARNER_FAMILIES, family_of
from pipeemb.atlas.field.judging import hold_out, judge
from pipeemb.atlas.field.learning import learn_network
from pipeemb.atlas.field.projection import Field, learner_columns
from pipeemb.atlas.geography import Fitted
from pipeemb.atlas.layout import UmapSettings, check_references, lay_out
from pipeemb.atlas.names import Part, find_parts
from pipeemb.atlas.quality import Explained
from pipeemb.errors import PipeembError
from pipeemb.knowledge import Knowledge
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.space.usual import draw
from pipeemb.surrogate import Profiles, Surrogate
from pipeemb.surrogate.portfolio import promising
from pipeemb.surrogate.store import profiles_for

# A learner's pipelines are held together, or no part could be named. Both are beside profiles of spread 1.
_LEARNER, _FAMILY = 0.27, 0.2
_ROOM_FOR_GOOD = 0.2  # of the map, as searches crowd on the best pipelines
_GOOD = 0.1  # the share of usual pipelines that count as good
_NAMED_BY = 2  # times as many pipelines as there are references
_SMALL_DRAWS = 4


def fit_field(
    structure: Atlas,
    space: Space,
    knowledge: Knowledge,
    seed: int = 0,
    *,
    settings: UmapSettings | None = None,
    references: int = REFERENCES,
    held_out: Sequence[str] | None = None,
) -> Atlas:
    """The behaviour map of a space. It learns nothing from the `held_out` datasets, a third by default.

    The `structure` map of the space is the control that it is measured beside.
    """
    if not knowledge.covers(space):
        raise PipeembError(
            f"{knowledge.name} holds no whole pipelines of {space.name}, so it cannot shape its map. "
            "Measure some with `pipeemb evaluate`."
        )
    check_references(references)
    learnt, judged = hold_out(knowledge, held_out, seed)
    profiles = profiles_for(learnt, seed).in_metric(knowledge.metric)
    profiles = profiles.in_metric(profiles.usual_metric(None))
    atlas = from_profiles(
        space, profiles, seed, settings or UmapSettings(), references, _as_tuned(learnt, space, profiles)
    )
    judged = judged[
        judged["pipeline"].isin([t for t in judged["pipeline"].unique() if knowledge.pipelines[t] in space])
    ]
    return replace(atlas, quality=judge(atlas.place, structure.place, knowledge, judged, profiles.datasets))


def from_profiles(
    space: Space,
    profiles: Profiles,
    seed: int,
    settings: UmapSettings,
    count: int,
    tuned: Sequence[Pipeline] = (),
) -> Atlas:
    usual, good = _samples(space, profiles, _NAMED_BY * count, seed)
    if tuned:
        usual = usual[:count] + Random(seed).sample(tuned, min(count, len(tuned)))
        Random(seed).shuffle(usual)
    references = sorted(
        {*usual[: int(count * (1 - _ROOM_FOR_GOOD))], *good[: int(count * _ROOM_FOR_GOOD)]},
        key=lambda each: each.id,
    )
    vectors, learners = profiles.embed(references), learner_columns(references, space.predictors)
    families = np.array([[family_of(name) == each for each in LEARNER_FAMILIES] for name in space.predictors])
    alike = np.hstack(
        [
            (vectors - vectors.mean(axis=0)) / (np.sqrt(vectors.var(axis=0).sum()) or 1),
            _LEARNER * learners,
            _FAMILY * learners @ families.reshape(-1, len(LEARNER_FAMILIES)),
        ]
    )
    layout = _good_to_the_left(
        lay_out(alike, np.zeros(len(alike), int), settings, seed), profiles.scores(references).mean(axis=1)
    )
    weights = learn_network(np.hstack([vectors, learners * vectors.std(axis=0).max()]), alike, layout, seed)
    weights["weights1"][vectors.shape[1] :] *= vectors.std(axis=0).max()
    landscape = Field(profiles, list(space.predictors), weights)
    made_with = {"seed": seed, **vars(settings)}
    atlas = assemble(space, Fitted(landscape, Explained(None, {}, ""), references[:REFERENCES], made_with))
    return replace(atlas, named=_parts(atlas, usual, good, seed))


def _as_tuned(knowledge: Knowledge, space: Space, profiles: Profiles) -> list[Pipeline]:
    """A boosted model's measured pipelines. They lie where people tune, which even draws seldom reach."""
    if not profiles.booster:
        return []
    texts = knowledge.measurements["pipeline"].drop_duplicates()
    parsed = map(Pipeline.parse, texts.sample(min(len(texts), _NAMED_BY * REFERENCES), random_state=0))
    return [space.adopt(each) for each in parsed if each in space]


def _samples(space: Space, profiles: Profiles, count: int, seed: int) -> list[list[Pipeline]]:
    """Pipelines as people use them, and good ones as a guided search finds them, each in random order."""
    usual, surrogate = draw(space, count, seed), Surrogate(space, profiles, {})
    found = list(
        dict.fromkeys(each for turn in range(_NAMED_BY) for each in promising(surrogate, space, seed + turn))
    )
    good = list(
        compress(
            found,
            profiles.ranks(found).mean(axis=1) <= np.quantile(profiles.ranks(usual).mean(axis=1), _GOOD),
        )
    )
    rng = Random(seed)
    return [rng.sample(usual, len(usual)), rng.sample(good, len(good))[: int(count * _ROOM_FOR_GOOD)]]


def _parts(atlas: Atlas, usual: list[Pipeline], good: list[Pipeline], seed: int) -> list[Part]:
    """The good pipelines win names for the good ground, but a name must be true without them too."""
    # A large draw runs out of short pipelines, so names must also hold for small draws, where those abound.
    turns = range(1, _SMALL_DRAWS + 1)
    few = [each for turn in turns for each in draw(atlas.space, len(usual) // _SMALL_DRAWS, seed + turn)]
    pipelines, sample = [*usual, *few, *good], np.repeat([0, 1, -1], [len(usual), len(few), len(good)])
    return find_parts(pipelines, *atlas.locate(pipelines), atlas.space.predictors, sample)


def _good_to_the_left(layout: np.ndarray, scores: np.ndarray) -> np.ndarray:
    dx, dy = np.linalg.lstsq(layout - layout.mean(axis=0), scores - scores.mean(), rcond=None)[0]
    angle = np.arctan2(dy, dx)
    return np.asarray(layout @ [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])

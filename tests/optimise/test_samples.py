"""Racing on growing samples of the rows."""

import shutil
from collections import Counter
from functools import partial
from pathlib import Path
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

import pipeemb as pe
from pipeemb.evaluate import make_folds, score
from pipeemb.optimise import fits, forecast, loop
from pipeemb.trials.store import Store, read_store

SAMPLES = (1_000, 3_000, 9_000)


def merit(pipeline):
    return Random(pipeline.id).random()


def curve(pipeline, stage):
    """More rows help every pipeline, and change the order of close ones."""
    return merit(pipeline) - 0.1 * min(stage, 0) + 0.01 * Random(f"{pipeline.id} {stage}").random()


@pytest.fixture
def climb(simulate, classic):
    return partial(
        simulate, classic, loss=curve, folds=3, samples=SAMPLES, optimiser="random", duration=lambda *_: 0.1
    )


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("trials", [1, 10, 30])
def test_only_leaders_see_all_rows_and_the_best_has_seen_them(trials, workers, climb):
    found = climb(trials, workers=workers)
    met = Counter(min(stage, 0) for _, stage in {(key, min(stage, 0)) for key, stage in found.made})
    assert met[-3] == trials == found.info["trials"] == len(found.trials) == len(found.trials.to_frame())
    assert met[-2] <= trials / 3 + 2 and met[0] <= 3 and len(set(found.made)) == len(found.made)
    results = found.trials.results.set_index("pipeline_id")
    best = found.trials.best
    assert merit(best.pipeline) < min(map(merit, found.trials.pipelines.values())) + 0.02
    assert results["loss"].idxmin() == best.pipeline.id and results.loc[best.pipeline.id, "complete"]
    assert best.loss == pytest.approx(np.mean([curve(best.pipeline, fold) for fold in range(3)]))
    assert not results.loc[results["budget"] < 27_000, "complete"].any()


@pytest.mark.parametrize("optimiser", ["random", "forest"])
def test_an_interrupted_race_goes_on_as_it_would_have(optimiser, climb, classic):
    whole, store = climb(13, optimiser=optimiser), Store(None, classic, {})
    parts = [climb(13, store=store, stop_after=stop, optimiser=optimiser) for stop in (7, 13, 2, 99)]
    assert [fit for part in parts for fit in part.made] == whole.made


def test_a_leader_that_fails_or_would_be_too_slow_gives_way(climb):
    first, second, third = sorted(climb(10).trials.pipelines.values(), key=merit)[:3]
    found = climb(
        10,
        loss=lambda pipeline, stage: None if (pipeline, stage) == (first, -1) else curve(pipeline, stage),
        duration=lambda pipeline, stage: 9.0 ** (stage + 3) if pipeline == second else 0.1,
    )
    errors = found.trials.frame.dropna(subset="error")
    assert found.trials.best.pipeline == third and (second.id, -1) not in found.made
    assert errors["pipeline_id"].tolist() == [second.id] and "predict 729 s" in errors["error"].iloc[0]


def test_seconds_are_kept_back_for_the_leader(climb, monkeypatch):
    spent = []
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: sum(spent)))
    found = climb(
        seconds=160, duration=lambda _, stage: spent.append(3.0 ** (min(stage, 0) + 3)) or spent[-1]
    )
    assert found.info["ended"] == "seconds" and found.info["trials"] >= 9
    assert found.trials.incumbents.merge(found.trials.frame, on=["run", "step"])["elapsed"].min() <= 160


def test_a_real_search_samples_large_data_but_continues_a_store_that_did_not(tmp_path, monkeypatch, caplog):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(7_000, 2))
    data = pe.read_dataset((X, X[:, 0] + rng.normal(size=7_000)))
    (grammar := tmp_path / "s.bnf").write_text(
        "<p> ::= Ridge <alpha>\n<alpha> ::= 1.0 | 900.0 | 9000.0 | 90000.0"
    )
    search = partial(pe.search, grammar, data, optimiser="random")
    with monkeypatch.context() as patched:
        patched.setattr(fits, "LARGE", 10**9)
        search(1, out=tmp_path / "old")
    continued = search(2, out=tmp_path / "old")
    assert continued.runs["search"].folds == 10 and continued.frame["budget"].isna().all()

    monkeypatch.setattr(forecast, "_FIRST_SECONDS", 0)
    monkeypatch.setattr(forecast, "_WORTH_SAYING", 0)
    trials, train = search(4), data.split()[0]
    assert Counter(trials.frame["budget"])[1_166] == 4 and "the rest will take roughly" in caplog.text
    losses = [score(trials.best.pipeline, train, *fold) for fold in make_folds(train, 3)]
    assert trials.best.loss == pytest.approx(np.mean(losses)) and trials.best.params["Ridge.alpha"] == 1


def test_both_formats_of_the_store_open_and_the_first_is_upgraded_whole(tmp_path):
    formats = Path(__file__).parents[1] / "formats"
    assert set(read_store(formats / "trials-v2.sqlite").frame["budget"]) == {1_166, 3_500}
    old = read_store(file := shutil.copy(formats / "trials-v1.sqlite", tmp_path))
    store = Store(file, old.space, pe.trials.schema.stored_settings(Path(file)))
    assert store.earlier(old.best.pipeline, 0)[0] == "ok"
    assert store.read().frame[old.frame.columns].equals(old.frame)
    store.close()

import numpy as np
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.analysis.comparison import judge, summarise_strategies
from pipeemb.analysis.journeys import journeys
from pipeemb.trials import Run, Trials


def planted(space, runs):
    """Trials from (strategy, its space, pipelines, the last pipeline's fold losses)."""
    records, rows, incumbents = [], [], []
    for number, (strategy, own, pipelines, losses) in enumerate(runs):
        name = f"run {number}"
        records.append(Run(name, own, strategy=strategy))
        fits = [(pipeline, 0, 0.9) for pipeline in pipelines[:-1]]
        fits += [(pipelines[-1], fold, loss) for fold, loss in enumerate(losses)]
        rows += [(name, step, p.id, "ok", loss, 1.0, fold) for step, (p, fold, loss) in enumerate(fits, 1)]
        incumbents.append((name, len(fits), pipelines[-1].id, np.mean(losses)))
    return Trials(
        space,
        records,
        [pipeline for _, _, pipelines, _ in runs for pipeline in pipelines],
        pd.DataFrame(rows, columns=["run", "step", "pipeline_id", "status", "loss", "seconds", "fold"]),
        pd.DataFrame(incumbents, columns=["run", "step", "pipeline_id", "loss"]),
    )


def contest(space, gap, noise, seeds):
    rng, folds = np.random.default_rng(0), np.linspace(0.2, 0.3, 10)
    return planted(
        space,
        [
            (strategy, space, [space.default], folds + offset + rng.normal(0, noise, 10))
            for strategy, offset in (("a", 0), ("b", gap))
            for _ in range(seeds)
        ],
    )


def test_a_clear_gap_wins(classic):
    assert str(judge(contest(classic, 0.05, 0.01, 5))).startswith("a wins")


@pytest.mark.parametrize(
    ("gap", "noise", "seeds"),
    [(0.002, 0.03, 5), (0.05, 0.01, 1), (0, 0, 5), *((np.eye(10)[:n].sum(0) * 0.02, 0, 5) for n in (1, 4))],
    ids=["within the seeds' noise", "one seed", "identical", "the same lucky fold", "four lucky folds"],
)
def test_no_winner_within_noise(classic, gap, noise, seeds):
    assert str(judge(contest(classic, gap, noise, seeds))).startswith("No winner")


def test_a_run_without_a_result_stays_visible(classic):
    trials = contest(classic, 0.05, 0.01, 3)
    trials.incumbents = trials.incumbents.iloc[:-1]
    assert summarise_strategies(trials)["failed_runs"].tolist() == [0, 1]


def test_failed_pipelines_are_counted(classic):
    trials = planted(classic, [("a", classic, classic.sample(4), [0.1, 0.2])])
    trials.frame.loc[:2, ["status", "loss"]] = [["crashed", np.nan], ["timeout", np.nan], ["invalid", np.nan]]
    counts = summarise_strategies(trials)[["pipelines", "failed_pipelines", "invalid_pipelines"]]
    assert counts.iloc[0].tolist() == [3, 2, 1]


def test_a_strategy_that_ties_for_best_has_not_culled_it(classic):
    knn, boost = classic.restrict("KNN"), classic.restrict("AdaBoost")
    trials = planted(classic, [("knn", knn, [knn.default], [0.1]), ("boost", boost, [boost.default], [0.1])])
    assert not journeys(pe.load_atlas("classic"), trials).strategies["best_culled"].any()


def test_journeys_of_planted_searches(classic):
    knn, boost = classic.restrict("KNN"), classic.restrict("AdaBoost")
    wide = classic.sample(100, seed=5, stratified=True)
    walk = classic.neighbours(knn.default)[-8:]
    trials = planted(
        classic,
        [
            ("wide", classic, wide, [0.3]),
            ("knn", knn, walk, [0.1]),
            ("knn again", knn, walk, [0.2]),
            ("boost", boost, boost.sample(8), [0.2]),
        ],
    )
    atlas = pe.load_atlas("classic")
    found = journeys(atlas, trials)
    table = found.strategies.set_index("strategy")
    assert table["coverage"]["wide"] == pytest.approx(0.5, abs=0.1)
    assert table["coverage"]["knn"] < 0.1
    assert table["best_culled"].tolist() == [False, False, False, True]
    assert found.shares.query("strategy == 'wide'")["pipelines"].tolist() == [0.2] * 5
    overlap = found.overlap.set_index(["strategy", "other"])
    assert overlap.loc["knn", "knn again"].tolist() == [1, 8]
    assert overlap.loc["knn", "boost"].tolist() == [0, 0]
    edits = np.diag(pe.tree_distances(wide), 1)
    assert np.corrcoef(found.steps.query("strategy == 'wide'")["distance"] ** 2, edits)[0, 1] > 0.9
    bars = pe.plot.journeys(found).axes[1].patches
    assert [bar.get_width() for bar in bars] == table["coverage"].tolist()

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pipeemb as pe
from pipeemb.analysis.study import findings, rank_test, strategy_ranks, summarise
from pipeemb.analysis.study.tables import consistency
from pipeemb.culling import PAPER_STRATEGIES, parse_strategy

FAILED, PENDING = "failed", "pending"


def runs_of(losses):
    """From {dataset: {strategy: [a loss or a status for each seed]}}. Test losses run the other way."""
    rows = []
    for dataset, strategies in losses.items():
        for name, seeds in strategies.items():
            plan = parse_strategy(name)
            for seed, outcome in enumerate(seeds):
                ok = not isinstance(outcome, str)
                rows.append(
                    {"dataset": dataset, "group": dataset[0], "strategy": name, "seed": seed}
                    | {"type": plan.kind, "base": plan.base, "k": plan.k, "status": "ok" if ok else outcome}
                    | {"cv_loss": outcome if ok else np.nan, "test_loss": 1 - outcome if ok else np.nan}
                    | {"fold_losses": [outcome - 0.01, outcome, outcome + 0.01] if ok else []}
                    | {
                        "structure": "KNN" if ok else None,
                        "problem": "it broke" if outcome == FAILED else None,
                    }
                )
    return pd.DataFrame(rows).astype({"base": "Int64", "k": "Int64"})


@pytest.mark.parametrize(
    ("seeds", "share"),
    [
        ([0.1] * 5, 1),
        ([0.1, 0.1, 0.1, 0.1, 0.5], 0.6),
        ([0.1, 0.1, 0.1, 0.3, 0.5], 0.3),
        ([0.1, 0.1, FAILED, FAILED, FAILED], 0.1),
        ([FAILED] * 5, 0),
    ],
)
def test_consistency_as_the_paper_works_it_out(seeds, share):
    assert consistency(runs_of({"x": {"avatar": seeds}})) == pytest.approx(share)


def test_a_failed_run_stays_a_failure():
    found = findings(
        runs_of({"x": {"baseline": [0.01, FAILED], "avatar": [0.4, 0.5], "r30": [FAILED, FAILED]}})
    )
    for ranks in found.ranks.values():
        assert ranks.loc["x"].to_dict() == {"avatar": 1, "baseline": 2, "r30": 3}
    assert found.tables["strategies"]["failed"].tolist() == [0, 1, 2]
    assert found.tables["best-pipelines"]["seed_1"].tolist() == ["(failed)", "KNN", "(failed)"]
    assert found.tables["failures"]["problem"].tolist() == ["it broke"] * 3
    assert summarise(found)[0] == "6 of 6 runs have ended, and 3 failed."


def test_a_partial_study_ranks_only_seeds_that_every_strategy_has_ended():
    runs = runs_of(
        {
            "x": {"baseline": [0.2, 0.9], "avatar": [0.3, PENDING]},
            "y": {"baseline": [0.1, PENDING], "avatar": [PENDING, PENDING]},
        }
    )
    assert strategy_ranks(runs).to_dict("index") == {"x": {"baseline": 1, "avatar": 2}}
    assert findings(runs).tables["strategies"]["failed"].sum() == 0
    assert findings(runs.query("dataset == 'y'")).tables["strategies"]["cv_rank"].isna().all()


def test_equal_means_share_a_rank():
    runs = runs_of({"x": {"baseline": [0.1, 0.2, 0.3], "avatar": [0.3, 0.2, 0.1], "r30": [0.2, 0.2, 0.3]}})
    assert strategy_ranks(runs).loc["x"].tolist() == [1.5, 1.5, 3]


@pytest.fixture(scope="module")
def planted():
    """The paper's grid, in which each strategy is a little worse than the one before."""
    losses = np.random.default_rng(0).uniform(0, 0.3, (20, 33)) + np.linspace(0, 0.3, 33)
    datasets = [f"{'heavy' if number < 9 else 'light'}{number}" for number in range(20)]
    table = pd.DataFrame(losses, datasets, PAPER_STRATEGIES)
    return table, findings(runs_of(table.map(lambda loss: [loss]).to_dict("index")))


def test_ranks_and_friedman_are_scipys(planted):
    losses, found = planted
    assert np.array_equal(found.ranks["cv"], stats.rankdata(losses, axis=1))
    assert np.array_equal(found.ranks["test"], 34 - found.ranks["cv"])
    assert found.tests["all", "cv"].p == pytest.approx(stats.friedmanchisquare(*losses.to_numpy().T).pvalue)
    assert found.tests["h", "cv"].datasets == 9


def test_pairs_differ_exactly_where_they_are_a_critical_difference_apart(planted):
    test = planted[1].tests["all", "cv"]
    ranks = test.mean_ranks
    apart = {
        (a, b) for a in ranks.index for b in ranks.index if ranks[b] - ranks[a] > test.critical_difference
    }
    assert apart and set(test.different_pairs) == apart


def test_the_critical_difference_of_demsars_example():
    ranks = pd.DataFrame(np.random.default_rng(0).random((14, 4))).rank(axis=1)
    assert rank_test(ranks).critical_difference == pytest.approx(1.25, abs=0.005)


def test_no_difference_is_called_without_evidence():
    tied = {name: {"baseline": [0.1], "avatar": [0.1], "r30": [0.1]} for name in ("x", "y")}
    assert "every pair is within noise" in summarise(findings(runs_of(tied)))[1]
    assert "No difference is called" in summarise(findings(runs_of({"x": tied["x"]})))[1]


def test_means_by_type_base_and_k_and_top_half_shares(planted):
    ranks, tables = planted[1].ranks["cv"], planted[1].tables
    groups = tables["groups"].set_index(["by", "value"])["cv_rank"]
    for key, pattern in {("type", "oracle"): "^O", ("base", "systematic"): "^.2", ("k", "1"): "k1$"}.items():
        assert groups[key] == pytest.approx(ranks.filter(regex=pattern).mean(axis=None))
    shares = tables["strategies"].set_index("strategy").loc[ranks.columns]
    assert np.allclose(shares["cv_top_half"], (ranks <= 16).mean())
    assert np.allclose(shares["cv_top_half_h"], (ranks[:9] <= 16).mean())


def test_the_figures_show_the_mean_ranks(planted):
    test = planted[1].tests["all", "cv"]
    violins = pe.plot.rank_violins(planted[1].ranks["cv"])
    names = list(test.mean_ranks.rename({"avatar": "no knowledge"}).index)
    assert [label.get_text() for label in violins.get_xticklabels()] == names
    assert [line.get_ydata()[0] for line in violins.lines] == pytest.approx(test.mean_ranks.tolist())
    diagram = pe.plot.critical_difference(test)
    drawn = sorted(dots.get_offsets()[0, 0] for dots in diagram.collections)
    assert drawn == pytest.approx(test.mean_ranks.tolist())

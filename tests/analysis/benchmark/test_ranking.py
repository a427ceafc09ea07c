from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pipeemb as pe
from pipeemb.analysis.benchmark import Benchmark
from pipeemb.analysis.benchmark.progress import Progress
from pipeemb.analysis.benchmark.verdict import Verdict, _lead
from pipeemb.trials import Trials

RUN = ["task", "optimiser", "seed"]


def by_pandas(table):
    best = table.assign(best=table.groupby(RUN)["loss"].cummin(), count=table["trial"] + 1)
    means = best.groupby(["count", "task", "optimiser"])["best"].mean().round(10).unstack()
    return means.rank(axis=1).groupby("count").mean()


def assert_ranked_as(ranking, table):
    expected = by_pandas(table)
    assert ranking.index.tolist() == expected.index.tolist() and set(ranking) == set(expected)
    np.testing.assert_allclose(ranking, expected[ranking.columns])


@pytest.fixture(scope="module")
def two(planted):
    return planted.query("optimiser in ['random', 'closer'] and task != 't2' and seed < 3")


def test_the_ranking_is_that_of_plain_pandas(explorer, planted):
    assert_ranked_as(explorer.ranking, planted)


def test_real_runs_rank_as_plain_pandas_has_them(shared, benchmark_of):
    table = pd.read_csv(shared / "cases/studies/benchmark.csv.gz")
    found = benchmark_of(table)
    assert_ranked_as(found.ranking, table.rename(columns={"optimizer": "optimiser"}))
    assert found.results.loc["madelon"].round(4).to_dict() == {
        "tpe": 0.0915,
        "cmaes": 0.0924,
        "random": 0.0983,
    }


def test_a_score_ranks_as_its_loss_does(two, benchmark_of):
    found = benchmark_of(two.assign(accuracy=1 - two["loss"] / 100).drop(columns="loss"))
    assert_ranked_as(found.ranking, two)
    assert found.results.loc["t0", "closer"] > found.results.loc["t0", "random"]
    assert found.curves(targets={"t0": 0.01, "t1": 0.01})["reached"].min() == 1


def test_running_longer_gains_nothing(two, benchmark_of):
    table = two.query("optimiser == 'closer' or trial < 12")
    found = benchmark_of(table)
    assert_ranked_as(found.ranking, table.query("trial < 12"))
    assert "from 12 to 40 trials" in found.caveats[0] and "6 runs count only" in found.caveats[0]


def test_a_run_that_broke_off_stops_its_rivals_too(two, benchmark_of):
    late = (two["task"] == "t1") & (two["seed"] == 2) & (two["trial"] >= 12)
    found = benchmark_of(two[~(late & (two["optimiser"] == "closer"))])
    assert_ranked_as(found.ranking, two.assign(loss=two["loss"].mask(late, np.inf)))
    assert "t1/closer/2" in found.caveats[0]


def test_skipping_a_task_or_a_seed_gains_nothing(planted, benchmark_of):
    table = planted.query("optimiser != 'repeater' and trial < 8 and seed < 2")
    missing = "task == 't2' and optimiser == 'edger' or task == 't0' and optimiser == 'random' and seed == 1"
    table = table.query(f"not ({missing})")
    found = benchmark_of(table)
    assert_ranked_as(found.ranking, table.query("task != 't2'"))
    assert "edger on t2" in found.caveats[0] and "random on t0 (1 of 2)" in found.caveats[1]
    rare = benchmark_of(table.query("optimiser != 'edger' or task == 't0'"))
    assert set(rare.ranking) == {"random", "closer"} and "edger is missing on t1 and t2" in rare.caveats[0]


def test_failing_on_a_bad_seed_gains_nothing(two, benchmark_of):
    failed = (two["optimiser"] == "closer") & (two["seed"] == 0)
    found = benchmark_of(two.assign(loss=two["loss"].mask(failed)))
    assert (found.ranking["closer"] == 2).all() and "t0/closer/0" in found.caveats[0]


def test_a_table_sorted_by_loss_tells_of_the_end_alone(two, benchmark_of):
    found = benchmark_of(two.drop(columns="trial").sort_values("loss", ignore_index=True))
    assert found.ranking.iloc[-1].to_dict() == by_pandas(two).iloc[-1].to_dict()
    assert found.curves()["regret"].max() > 0.3 and found.habits["late_steps"].isna().all()
    assert "order of the trials is lost" in found.caveats[0] and "ranks first" not in str(
        found.verdict.lines()
    )


def test_a_slow_optimiser_wins_by_trials_and_loses_by_seconds(two, benchmark_of):
    found = benchmark_of(two.assign(seconds=np.where(two["optimiser"] == "closer", 8.0, 1.0)))
    ends = {over: found.curves(over).groupby("optimiser").last() for over in found.costs}
    assert ends["trials"]["rank"].idxmin() == "closer" and ends["seconds"]["rank"].idxmin() == "random"
    assert ends["seconds"]["spent"].tolist() == pytest.approx([40, 40])
    with pytest.raises(pe.PipeembError, match="budget"):
        found.curves("budget")


def test_regret_and_targets_are_as_defined(explorer, planted):
    finals = planted.groupby(RUN)["loss"].min().reset_index()
    least = finals["task"].map(planted.groupby("task")["loss"].min())
    usual = finals["task"].map(planted.query("trial < 10").groupby("task")["loss"].median())
    finals["regret"] = ((finals["loss"] - least) / (usual - least)).clip(upper=1)
    finals["reached"] = finals["loss"] <= finals.groupby("task")["loss"].transform("median")
    ends = explorer.benchmark.curves().groupby("optimiser").last()
    columns = ["regret", "reached"]
    np.testing.assert_allclose(ends[columns], finals.groupby("optimiser")[columns].mean())
    assert ends.loc["random", "regret_low"] < ends.loc["random", "regret"] < ends.loc["random", "regret_high"]


def test_on_one_task_the_test_is_mann_and_whitneys():
    ours, theirs = np.random.default_rng(0).integers(0, 6, (2, 9)) + np.array([[0], [2]])
    expected = stats.mannwhitneyu(ours, theirs, alternative="less", method="asymptotic").pvalue
    assert stats.norm.sf(_lead([(ours, theirs)])) == pytest.approx(expected)


def test_noise_seldom_wins_and_a_real_lead_does(explorer):
    runs = pd.MultiIndex.from_product([list("wxyz"), list("abc"), list("01234")], names=RUN).to_frame(False)
    random, claims = np.random.default_rng(0), 0
    for _ in range(20):
        tried = pd.DataFrame({"run": runs.index, "spent": 1, "loss": random.normal(size=len(runs))})
        claims += bool(Verdict(Progress("trials", runs, tried)).beats)
    assert claims <= 2 and explorer.benchmark.verdict.winner == "closer"


def test_smac_pays_a_trial_for_each_seed_on_which_it_fits(two):
    trials = pe.read_trials(two.query("seed == 0 and task == 't0'"))
    name = next(name for name, run in trials.runs.items() if run.optimiser == "closer")
    own = trials.frame[trials.frame["run"] == name]
    twice = pd.concat([own.assign(seed=seed, step=2 * own["step"] - 1 + seed) for seed in (0, 1)])
    frame = pd.concat([trials.frame.drop(own.index), twice.sort_values("step")])
    runs = [replace(run, tool="SMAC") for run in trials.runs.values()]
    found = Benchmark(None, Trials(trials.space, runs, trials.pipelines.values(), frame, trials.incumbents))
    assert found.results.loc["t0", "closer"] == own["loss"].head(20).min() > own["loss"].min()


def test_a_baseline_of_one_trial_does_not_cut_its_rivals_short(planted, benchmark_of):
    short = benchmark_of(planted[(planted["optimiser"] != "edger") | (planted["trial"] == 0)])
    without = benchmark_of(planted[planted["optimiser"] != "edger"])
    pd.testing.assert_frame_equal(short.ranking, without.ranking)
    assert "Left out of the ranking, for ending within a few trials: t0/edger/0" in str(short)


def test_another_winner_at_equal_seconds_is_named(plant, benchmark_of):
    table = plant(("random", "closer"))
    for seconds, is_said in (20.0, True), (1.0, False):
        timed = table.assign(seconds=np.where(table["optimiser"] == "closer", seconds, 1.0))
        assert ("At equal seconds, random wins instead" in str(benchmark_of(timed))) == is_said

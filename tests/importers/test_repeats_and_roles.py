"""Tables whose rows repeat a setting, or whose columns stand in an unusual order."""

import math

import numpy as np
import optuna
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.space import Range


def random_trials(count, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"lr": 10 ** rng.uniform(-5, -1, count), "dropout": rng.uniform(0, 0.5, count)})
    return table.assign(val_loss=(np.log10(table["lr"]) + 3) ** 2 + rng.normal(0, 0.05, count))


def benchmark(tasks="dataset", lengths=lambda optimiser, seed: 20):
    """Only `tau` matters, and each optimiser draws it from a narrower band than the one before."""
    rng, rows = np.random.default_rng(0), []
    for task in ("iris", "wine", "yeast"):
        for optimiser, width in (("random", 1), ("tpe", 0.1), ("hebo", 0.01)):
            for seed in range(4):
                for step in range(lengths(optimiser, seed)):
                    tau, idle = rng.uniform(0, width if step > 4 else 1), rng.random()
                    rows.append((task, optimiser, seed, step, tau + len(task), tau, idle))
    return pd.DataFrame(rows, columns=[tasks, "method", "seed", "iter", "loss", "tau", "zeta"])


@pytest.mark.parametrize("repeat", ["fold", "seed", "epoch"])
def test_a_row_for_each_repeat_gives_the_space_of_a_row_for_each_trial(repeat):
    plain = random_trials(40).rename_axis("trial").reset_index()
    repeated = pd.concat([plain.assign(**{repeat: at}) for at in range(5)]).sort_values(
        "trial", kind="stable"
    )
    found, wanted = (pe.read_trials(each.reset_index(drop=True)).space for each in (repeated, plain))
    assert isinstance(found.parameters["lr"], Range)
    assert found.portable_dict() == wanted.portable_dict()


def test_a_seed_for_each_trial_is_no_repeat():
    trials = pe.read_trials(random_trials(30).assign(seed=np.arange(30) * 7919))
    assert [run.metric for run in trials.runs.values()] == ["val_loss"]


@pytest.mark.parametrize("tasks", ["dataset", "env", "openml_id"])
def test_a_benchmarks_parameters_may_follow_its_score(tasks):
    trials = pe.read_trials(benchmark(tasks))
    assert set(trials.space.parameters) == {"tau", "zeta"}
    assert len(trials.tasks) == 3


def test_a_run_that_broke_off_at_once_does_not_reorder_its_rivals():
    explorer = pe.explore(
        benchmark(lengths=lambda optimiser, seed: 2 if (optimiser, seed) == ("random", 0) else 20)
    )
    assert explorer.ranking.iloc[-1].to_dict() == {"hebo": 1, "tpe": 2, "random": 3}
    assert "ending within a few trials: iris/random/0" in str(explorer.summary)


def test_a_table_that_is_sorted_by_a_parameter_has_no_story():
    told = str(pe.explore(random_trials(60).sort_values("lr", ignore_index=True)).summary)
    assert "its course is unknown" in told
    assert "stopped trying" not in told


@pytest.mark.parametrize("opens", [lambda share: share > 0.5, lambda share: share < 0.3])
def test_a_parameter_that_a_threshold_opens_is_exported_behind_it(opens):
    def objective(trial):
        if opens(trial.suggest_float("share", 0, 1)):
            trial.suggest_float("extra", 0, 1)
        return (math.log10(trial.suggest_float("rate", 1e-5, 1, log=True)) + 3) ** 2

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, n_trials=120)
    space = pe.load_space(study)
    drawn = [space.suggest(study.ask()) for _ in range(200)]
    assert [opens(each["share"]) for each in drawn] == ["extra" in each for each in drawn]

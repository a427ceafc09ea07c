"""Pruned trials, several objectives and benchmarks in the page. Optuna and pandas give the right answers."""

import numpy as np
import optuna
import pandas as pd

import pipeemb as pe


def studied(objective, **options):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0), **options)
    study.optimize(objective, 30)
    return study


def test_pruned_trials_are_counted_and_have_learning_curves(open_page):
    def objective(trial):
        rate, _ = trial.suggest_float("rate", 0, 1), trial.suggest_float("idle", 0, 1)
        for step in range(1, 4):
            trial.report(rate + 1 / step, step)
            if rate > 0.6:
                raise optuna.TrialPruned
        return rate + 1 / 3

    study = studied(objective, study_name="pruned")
    pruned = sum(trial.state.name == "PRUNED" for trial in study.trials)
    explorer = pe.explore(study)
    ax = pe.plot.trace(explorer.atlas, explorer.trials)
    assert any(f"30 tried, {pruned} pruned" in text.get_text() for text in ax.texts)
    page = open_page(explorer).ready()
    page.find("rate>0")
    assert page.table(".results")["pruned"][0] == str(pruned) != "0"
    page.show("learning")
    everything = page.picture(canvas="#learning canvas")
    assert page.find("pruned") == f"{pruned} trials" and page.picture(canvas="#learning canvas") != everything
    assert page.problems == []


def test_the_front_is_optunas_own(open_page):
    def objective(trial):
        size, waste = trial.suggest_float("size", 0, 1), trial.suggest_float("waste", 0, 1)
        return size + waste, size

    study = studied(objective, directions=["minimize", "maximize"])
    page = open_page(pe.explore(study)).ready()
    page.show("objectives")
    page.find("pareto")
    table = page.export().sort_values("trial")
    assert table["trial"].tolist() == [trial.number for trial in study.best_trials]
    assert np.allclose(
        table.filter(regex="^score|^objective_"), [trial.values for trial in study.best_trials]
    )
    assert page.text("#curve-kind option:checked").startswith("Hypervolume") and page.problems == []


def test_a_benchmark_is_picked_by_task_optimiser_and_seed_and_ties_are_shared(open_page):
    cells = [["small", "large"], ["good", "poor"], [0, 1], range(10)]
    table = pd.MultiIndex.from_product(cells, names=["task", "optimiser", "seed", "trial"]).to_frame(
        index=False
    )
    table[["rate", "idle"]] = np.random.default_rng(0).random((len(table), 2))
    table["loss"] = (3 * table["rate"]).round() + 100 * (table["task"] == "large")
    explorer = pe.explore(table)
    page = open_page(explorer).ready()
    assert page.text("#legend-title") == "Rank within its task" and len(page.texts("#runs > li")) == 2
    ranks = explorer.benchmark.verdict.mean_ranks  # in whose order the sheet gives out its colours
    assert page.texts("#runs label > span:not(.swatch)") == list(ranks.index)
    assert list(map(float, page.texts("#runs output"))) == explorer.ranking.iloc[-1][ranks.index].tolist()
    assert page.text("#curve-kind option:checked").startswith("Mean rank")

    page.tab.select_option("#pick-task", label="large")
    page.tab.fill("#best", "1")
    best = table[table["loss"] == 100]
    assert best["optimiser"].nunique() == 2 and page.text("#matches") == f"{len(best)} trials"
    assert page.text("#curve-kind option:checked").startswith("Best so far")
    page.tab.fill("#best", "100")
    page.tab.select_option("#pick-optimiser", label="poor")
    page.tab.select_option("#pick-seed", "1")
    own = table.query("task == 'large' and optimiser == 'poor' and seed == 1")
    assert page.table()["loss"].astype(float).tolist() == own["loss"].tolist() and page.problems == []

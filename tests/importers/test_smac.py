import json
import math

import pytest
from pandas.testing import assert_frame_equal

import pipeemb as pe

STATUSES = {"SUCCESS": "ok", "CRASHED": "crashed", "RUNNING": "running"}
CONFIGS = [{"model": "svm", "C": 1.0}, {"model": "tree", "depth": 3}, {"model": "knn"}]


def logged_ids(trials, folder):
    history = json.loads(next(folder.rglob("runhistory.json")).read_text())
    return {int(key): trials.space.from_config(config).id for key, config in history["configs"].items()}


@pytest.mark.parametrize(
    "name",
    [
        "smac-cash",
        "smac-instances",
        "smac-multiobjective",
        "smac-killed",
        "smac1-outlier-cash",
        "smac2-mlp-seeds",
    ],
)
def test_every_logged_row_is_kept_and_only_successes_have_a_loss(runs, expected, name):
    frame, answer = pe.read_trials(runs / name).frame, expected[name]
    assert list(frame["step"]) == list(range(1, answer["n_trials"] + 1))
    assert frame["pipeline_id"].nunique() == answer["distinct_configs"]
    assert frame["status"].value_counts().to_dict() == {
        STATUSES[k]: n for k, n in answer["by_status"].items()
    }
    assert (frame["loss"].notna() == (frame["status"] == "ok")).all()
    assert frame["loss"].max() <= 1


@pytest.mark.parametrize("name", ["smac-cash", "smac-instances", "smac-killed"])
def test_the_path_is_the_logged_trajectory(runs, expected, name):
    trials, answer = pe.read_trials(runs / name), expected[name]
    ids, path = logged_ids(trials, runs / name), trials.incumbents
    assert list(path["pipeline_id"]) == [ids[item["config_ids"][0]] for item in answer["trajectory"]]
    assert list(path["step"]) == [item["trial"] for item in answer["trajectory"]]
    assert list(path["loss"].fillna(math.inf)) == [float(item["costs"][0]) for item in answer["trajectory"]]
    assert trials.space.to_config(trials.pipeline(path["pipeline_id"].iloc[-1])) == answer["best_config"]
    first_seen = trials.frame.groupby("pipeline_id")["step"].min()
    assert (path["pipeline_id"].map(first_seen) <= path["step"]).all()


def test_instances_give_one_point_per_config_with_the_mean_cost(runs, expected):
    trials, answer = pe.read_trials(runs / "smac-instances"), expected["smac-instances"]
    points = trials.by_pipeline().set_index("pipeline_id")
    assert len(points) == answer["distinct_configs"]
    assert points["loss"][trials.incumbents["pipeline_id"].iloc[-1]] == pytest.approx(answer["best_cost"])
    assert trials.frame["loss"].min() < answer["best_cost"]
    assert trials.frame["fold"].value_counts().to_dict() == answer["trials_per_instance"]
    assert trials.runs["smac-instances"].metric == "cost (mean over instances)"


def test_seeds_are_averaged(runs, expected):
    trials, answer = pe.read_trials(runs / "smac2-mlp-seeds"), expected["smac2-mlp-seeds"]
    ids = logged_ids(trials, runs / "smac2-mlp-seeds")
    assert list(trials.incumbents["pipeline_id"]) == [ids[key] for (key,) in answer["trajectory_config_ids"]]
    assert trials.by_pipeline().set_index("pipeline_id")["loss"][ids[20]] == pytest.approx(
        answer["incumbent_cost"]
    )
    assert trials.frame["seed"].nunique() == 3


@pytest.mark.parametrize(("objective", "index"), [(None, 0), ("n_features", 1), (1, 1), ("0", 0)])
def test_the_pareto_set_is_kept_with_the_best_on_the_objective_last(runs, expected, objective, index):
    trials = pe.read_trials(runs / "smac-multiobjective", objective=objective)
    ids, front = (
        logged_ids(trials, runs / "smac-multiobjective"),
        expected["smac-multiobjective"]["incumbents"],
    )
    last = trials.incumbents[trials.incumbents["step"] == trials.incumbents["step"].max()]
    assert dict(last[["pipeline_id", "loss"]].to_numpy()) == {
        ids[m["config_id"]]: m["cost"][index] for m in front
    }
    assert last["loss"].iloc[-1] == min(member["cost"][index] for member in front)
    assert trials.runs["smac-multiobjective"].metric == ["error", "n_features"][index]


def test_an_unknown_objective_lists_the_known_ones(runs):
    with pytest.raises(pe.PipeembError, match="error, n_features"):
        pe.read_trials(runs / "smac-multiobjective", objective="time")


def test_hyperband_does_not_end_at_the_lowest_cost(runs, expected):
    trials, answer = pe.read_trials(runs / "smac1-outlier-cash"), expected["smac1-outlier-cash"]
    path = trials.incumbents
    assert math.isnan(path["loss"].iloc[0])  # SMAC's dummy cost is no loss
    assert list(path["loss"][1:]) == answer["trajectory_costs"][1:]
    assert path["pipeline_id"].iloc[-1] == logged_ids(trials, runs / "smac1-outlier-cash")[408]
    assert trials.frame["loss"].min() == answer["lowest_single_trial"]["cost"] < path["loss"].iloc[-1]
    assert {str(k): n for k, n in trials.frame["budget"].value_counts().items()} == answer[
        "trials_per_budget"
    ]
    assert "Input contains NaN" in trials.frame["error"].dropna().iloc[0]


def test_all_row_layouts_read_alike_and_an_unknown_key_is_ignored(tmp_path, definition, write_smac):
    keys = ("config_id", "instance", "seed", "budget", "cost", "time", "status", "starttime", "endtime")
    listed = [[1, "a", 5, None, 0.5, 2.0, 1, 1.0, 3.0, {}], [2, "a", 5, None, math.inf, 1.0, 3, 3.0, 4.0, {}]]
    names = {1: "StatusType.SUCCESS", 3: "StatusType.TIMEOUT"}
    layouts = [
        listed,
        [[*row[:6], 9.9, *row[6:]] for row in listed],
        [dict(zip(keys, row, strict=False), cpu_time=9.9, from_the_future=[1]) for row in listed],
        [[[*row[:3], 0], [*row[4:6], {"__enum__": names[row[6]]}, *row[7:]]] for row in listed],
    ]
    frames = [
        pe.read_trials(write_smac(tmp_path / str(at) / "run", definition, CONFIGS, rows=rows)).frame
        for at, rows in enumerate(layouts)
    ]
    assert frames[0][["status", "seconds", "seed"]].to_numpy().tolist() == [
        ["ok", 2.0, 5],
        ["timeout", 1.0, 5],
    ]
    for frame in frames[1:]:
        assert_frame_equal(frame, frames[0])


def test_old_statuses(tmp_path, definition, write_smac):
    meanings = {
        "DONOTADVANCE": "ok",
        "CAPPED": "timeout",
        "ABORT": "crashed",
        "STOP": "pruned",
        "MEMOUT": "memout",
    }
    rows = [[[1, None, 0, 0], [0.5, 1, {"__enum__": f"StatusType.{name}"}, 0, 0, {}]] for name in meanings]
    trials = pe.read_trials(write_smac(tmp_path, definition, CONFIGS, rows=rows))
    assert list(trials.frame["status"]) == list(meanings.values())


def test_a_path_that_returns_and_rises_stays_as_logged(tmp_path, definition, write_smac):
    steps = [(1, 0.3, 1), (2, 0.2, 2), (1, 0.4, 3)]
    trajectory = [{"config_ids": [key], "costs": [cost], "trial": step} for key, cost, step in steps]
    trials = pe.read_trials(write_smac(tmp_path / "run", definition, CONFIGS, trajectory=trajectory))
    assert list(trials.incumbents["loss"]) == [0.3, 0.2, 0.4]
    assert [trials.pipeline(key).predictor for key in trials.incumbents["pipeline_id"]] == [
        "svm",
        "tree",
        "svm",
    ]
    assert trials.runs["run"].logged_path


def test_without_a_trajectory_the_running_best_is_labelled_so(tmp_path, definition, write_smac):
    trials = pe.read_trials(write_smac(tmp_path / "run", definition, CONFIGS, costs=[0.3, 0.4, 0.1]))
    assert list(trials.incumbents["step"]) == [1, 3]
    assert not trials.runs["run"].logged_path


def test_choices_that_are_lists_stay_distinct(tmp_path, write_smac):
    definition = {"hyperparameters": [{"name": "span", "type": "categorical", "choices": [[-2, -1], [1, 2]]}]}
    trials = pe.read_trials(write_smac(tmp_path, definition, [{"span": [-2, -1]}, {"span": [1, 2]}]))
    assert len(trials.pipelines) == 2


def test_a_parent_folder_gives_a_run_each_and_seeds_share_a_strategy(tmp_path, definition, write_smac):
    for part in ("bo/0", "bo/1", "random/0"):
        write_smac(tmp_path / part, definition, CONFIGS)
    trials = pe.read_trials(tmp_path)
    strategies = {name: run.strategy for name, run in trials.runs.items()}
    assert strategies == {"bo/0": "bo", "bo/1": "bo", "random/0": "random"}
    assert list(pe.read_trials(tmp_path / "bo", tmp_path / "bo" / "0").runs) in (
        ["bo/0", "bo/1"],
        ["bo/1", "bo/0"],
    )
    assert list(pe.read_trials(tmp_path, runs="bo/*").runs) == ["bo/0", "bo/1"]
    assert list(pe.read_trials(tmp_path / "bo" / "1" / "runhistory.json").runs) == ["bo/1"]


def test_a_history_cut_short_names_the_file(tmp_path, definition, write_smac):
    history = write_smac(tmp_path, definition, CONFIGS) / "runhistory.json"
    history.write_text(history.read_text()[:60])
    with pytest.raises(pe.PipeembError, match=r"runhistory\.json:1: broken JSON"):
        pe.read_trials(tmp_path)


def test_a_live_facade_on_a_grammar_agrees_with_smac_and_with_its_files(tmp_path, classic, snapshot):
    from smac import RandomFacade, Scenario

    def cost(config, seed):
        return int(classic.from_config(config).id, 16) / 2**64

    scenario = Scenario(
        classic.configspace(), name="live", n_trials=8, deterministic=True, output_directory=tmp_path
    )
    facade = RandomFacade(scenario, cost, logging_level=False)
    best = facade.optimize()
    before = snapshot(tmp_path)
    live, saved = pe.read_trials(facade), pe.read_trials(tmp_path / "live" / "0")
    assert live.space.key == saved.space.key == classic.key
    assert live.incumbents["pipeline_id"].iloc[-1] == classic.from_config(best).id
    assert live.incumbents["loss"].iloc[-1] == facade.runhistory.get_cost(best)
    assert_frame_equal(live.frame, saved.frame)
    assert_frame_equal(live.incumbents, saved.incumbents)
    assert snapshot(tmp_path) == before


def racing(results):
    """Rows from (config, instance, cost), where a cost of 100 or 0 stands for a crash."""
    return [
        [key, on, 0, None, cost, 1.0, 2 if cost in (0, 100) else 1, at, at + 1, {}]
        for at, (key, on, cost) in enumerate(results)
    ]


@pytest.mark.parametrize(
    ("results", "logged", "best"),
    [
        ([(1, "a", 0.2), (1, "b", 100), (2, "a", 0.5)], (50.1, 2), ("svm", 0.2)),
        ([(1, "a", 0), (2, "a", 0.5), (3, "a", 0.4)], (0, 1), ("knn", 0.4)),
        ([(1, "a", 0.2), (1, "b", 0), (2, "a", 0.5), (2, "b", 0.3)], (0.1, 2), ("tree", 0.4)),
        ([(1, "a", 0.2), (2, "a", 0.5), (1, "b", 0.4)], (0.2, 1), ("svm", 0.3)),
    ],
    ids=["harsh crash cost", "only crashed", "mild crash cost", "more instances"],
)
def test_the_best_cost_is_the_latest_and_holds_no_crash_cost(
    tmp_path, definition, write_smac, results, logged, best
):
    trajectory = [{"config_ids": [1], "costs": [logged[0]], "trial": logged[1]}]
    trials = pe.read_trials(
        write_smac(tmp_path, definition, CONFIGS, rows=racing(results), trajectory=trajectory)
    )
    assert (trials.best.pipeline.predictor, pytest.approx(trials.best.loss)) == best


def test_an_unnamed_space_of_several_strategies_is_named_after_their_folder(tmp_path, definition, write_smac):
    for part in ("bo/0", "random/0"):
        write_smac(tmp_path / "both" / part, definition | {"name": None}, CONFIGS)
    assert pe.read_trials(tmp_path / "both").space.name == "both"


def test_a_run_made_with_configspace_before_1_0(tmp_path, write_smac):
    definition = {
        "hyperparameters": [
            {"name": "a", "type": "normal_float", "mu": 0.0, "sigma": 1.0, "log": False, "default": 0.0},
            {"name": "b", "type": "uniform_float", "lower": -9.0, "upper": 9.0, "log": False},
            {"name": "sizes", "type": "categorical", "choices": [[100], [50, 50]]},
        ],
        "forbiddens": [{"left": "a", "right": "b", "type": "RELATION", "lambda": "LESS"}],
        "python_module_version": "0.6.1",
        "json_format_version": 0.4,
    }
    configs = [{"a": -3.2, "b": -5.0, "sizes": [50, 50]}, {"a": 4.4, "b": 1.0, "sizes": [100]}]
    trials = pe.read_trials(write_smac(tmp_path, definition, configs))
    assert (
        trials.best.params == trials.space.to_config(trials.best.pipeline) == configs[1] | {"sizes": (100,)}
    )

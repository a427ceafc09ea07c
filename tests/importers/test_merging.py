import itertools
import random

import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import pipeemb as pe
from pipeemb.space import load_configspace_dict
from pipeemb.space.helpers import USED


def run_on(space, folder, write_smac, count=12):
    pipelines = space.sample(count, stratified=True)
    return write_smac(folder, space.configspace_dict(), list(map(space.to_config, pipelines))), pipelines


def frame_of(configs):
    return pd.DataFrame(configs, dtype=object).assign(loss=0.5)


@pytest.mark.parametrize("order", [1, -1])
def test_a_run_and_its_culling_share_the_full_space(runs, order):
    trials = pe.read_trials([runs / "smac-cash", runs / "smac-cash-culled"][::order])
    alone = pe.read_trials(runs / "smac-cash")
    assert trials.space.key == alone.space.key
    assert trials.pipelines.keys() == alone.pipelines.keys()
    culled = trials.runs["smac-cash-culled"].space
    assert {p.predictor for p in trials.pipelines.values() if p not in culled} == {"tree"}
    assert pe.read_trials(runs / "smac-cash-culled").pipelines.keys() < alone.pipelines.keys()


def test_cullings_without_their_full_space_are_joined_in_any_order(tmp_path, definition, write_smac):
    full = load_configspace_dict(definition)
    kept = [["svm"], ["tree", "knn"], ["svm", "knn"]]
    folders = [run_on(full.restrict(names), tmp_path / "-".join(names), write_smac)[0] for names in kept]
    merged = [pe.read_trials(order) for order in itertools.permutations(folders)]
    assert len({trials.space.key for trials in merged}) == 1
    assert all(pipeline in merged[0].space for pipeline in full.sample(50))
    assert [run.space.predictors for run in merged[0].runs.values()] == kept


def test_cullings_of_a_shipped_grammar_come_back_as_its_pipelines(tmp_path, classic, write_smac):
    (first, ours), (second, theirs) = (
        run_on(classic.restrict(name), tmp_path / name, write_smac) for name in ("KNN", "MLP")
    )
    trials = pe.read_trials(first, second)
    assert trials.space.key == classic.key
    assert list(trials.frame["pipeline_id"]) == [pipeline.id for pipeline in ours + theirs]
    assert trials.runs["MLP"].space.predictors == ["MLP"]


def test_our_own_store_merges_with_a_smac_run(tmp_path, classic, write_smac):
    from pipeemb.trials import Run
    from pipeemb.trials.store import Evaluation, Store

    store = Store(tmp_path / "ours" / "trials.sqlite", classic, {})
    store.open_run(Run("baseline", classic, "error", tool="pipeemb"), {})
    store.add("baseline", 1, Evaluation(classic.default, 0, 0, "ok", 0.25, 1.0, None, 1.0, False), 0.25)
    assert len(pe.read_trials(tmp_path / "ours").frame) == 1  # while it is being written
    store.close()
    run_on(classic.restrict("KNN"), tmp_path / "theirs", write_smac)
    trials = pe.read_trials(tmp_path / "theirs", tmp_path / "ours")
    assert trials.frame["run"].value_counts().to_dict() == {"theirs": 12, "baseline": 1}
    assert trials.incumbents.iloc[-1].tolist() == ["baseline", 1, classic.default.id, 0.25]


def test_a_table_joins_a_declared_space(tmp_path, definition, write_smac):
    folder = write_smac(tmp_path / "smac", definition, [{"model": "svm", "C": 2.0}])
    trials = pe.read_trials(frame_of([{"model": "svm", "C": 2}, {"model": "knn"}]), folder)
    assert trials.space.name == "small" and len(trials.pipelines) == 2


def test_namesakes_are_told_apart_and_a_repeat_counts_once(tmp_path, definition, write_smac):
    first, second = (write_smac(tmp_path / name / "out", definition, [{"model": "knn"}]) for name in "ab")
    assert list(pe.read_trials(first, second, first).runs) == ["b/out", "a/out"]


@pytest.mark.parametrize(
    ("first", "second", "difference"),
    [
        (
            "smac-cash",
            "smac2-mlp-seeds",
            "only smac-cash has classifier.*only smac2-mlp-seeds has activation",
        ),
        ("optuna-cash.db", "sklearn-cv-results.csv", "only sklearn-cv-results has clf, pre"),
        ("sklearn-cv-results.csv", "smac-cash", "classifier"),
    ],
)
def test_unrelated_spaces_are_explained(runs, first, second, difference):
    with pytest.raises(pe.PipeembError, match=f"searched different spaces.*{difference}"):
        pe.read_trials(runs / first, runs / second)


def test_unrelated_grammars_are_explained(tmp_path, classic, write_smac):
    (tmp_path / "own.bnf").write_text("<pipeline> ::= Ridge | Lasso")
    folders = [
        run_on(space, tmp_path / space.name, write_smac)[0]
        for space in (classic, pe.load_space(tmp_path / "own.bnf"))
    ]
    with pytest.raises(pe.PipeembError, match="only own has Ridge, Lasso"):
        pe.read_trials(folders)


def test_scales_are_inferred():
    rng = random.Random(0)
    configs = [
        {"C": 10 ** rng.uniform(-3, 2), "share": rng.random(), "k": rng.choice([1, 3, 9])} for _ in range(99)
    ]
    found = {
        p["name"]: p for p in pe.read_trials(frame_of(configs)).space.configspace_dict()["hyperparameters"]
    }
    assert [found["C"][key] for key in ("lower", "upper", "log")] == [0.001, 100, True]
    assert [found["share"][key] for key in ("lower", "upper", "log")] == [0, 1, False]
    assert found["k"]["sequence"] == [1, 3, 9]


@pytest.mark.parametrize(("kind", "join"), [("AND", all), ("OR", any)])
def test_a_condition_on_two_parents_is_inferred(kind, join):
    pairs = list(itertools.product("abc", "xyz"))
    configs = [{"p": p, "q": q} | ({"r": 1} if join([p == "a", q == "x"]) else {}) for p, q in pairs]
    space = pe.read_trials(frame_of(configs)).space
    assert [condition["type"] for condition in space.configspace_dict()["conditions"]] == [kind]
    assert space.size == len(pairs)


def test_numbers_beside_a_word_stay_numbers():
    trials = pe.read_trials(frame_of([{"depth": depth} for depth in ["auto", *range(1, 31)]]))
    assert len(trials.pipelines) == 31 and trials.space.has_ranges


def test_later_trials_lie_in_the_earlier_space(runs):
    table = pd.read_csv(runs / "sklearn-cv-results.csv", dtype=str)
    early, late = pe.read_trials(table.head(70)), pe.read_trials(table)
    assert early.pipelines.keys() < late.pipelines.keys()
    assert all(pipeline in early.space for pipeline in late.pipelines.values())


VALUES = st.one_of(st.sampled_from(["a", "b", True]), st.integers(-3, 30), st.floats(-1e6, 1e6))


@settings(max_examples=60)
@given(st.lists(st.dictionaries(st.sampled_from("pqrs"), VALUES, min_size=1), min_size=1, max_size=25))
def test_an_inferred_space_holds_any_trials_as_they_were(configs):
    trials = pe.read_trials(frame_of(configs))
    for config, key in zip(configs, trials.frame["pipeline_id"], strict=True):
        found = trials.space.to_config(trials.pipeline(key))
        assert {
            k.removesuffix(":number"): v for k, v in sorted(found.items()) if not k.endswith(USED)
        } == config


def test_a_follow_up_that_adds_a_parameter_shares_the_space(tmp_path, write_smac):
    def definition(*names):
        return {
            "hyperparameters": [{"name": n, "type": "uniform_float", "lower": 0, "upper": 1} for n in names]
        }

    first, second = (
        [{"a": 0.1, "b": 0.2}, {"a": 0.3, "b": 0.9}],
        [{"a": 0.2, "b": 0.5, "c": c} for c in (0.1, 0.6)],
    )
    folders = [
        write_smac(tmp_path / name, definition(*configs[0]), configs)
        for name, configs in (("first", first), ("second", second))
    ]
    for trials in (pe.read_trials(folders), pe.read_trials(frame_of(first), frame_of(second))):
        assert list(map(trials.space.params, trials.pipelines.values())) == first + second
        for run, key in zip(trials.frame["run"], trials.frame["pipeline_id"], strict=True):
            assert trials.pipeline(key) in trials.runs[run].space

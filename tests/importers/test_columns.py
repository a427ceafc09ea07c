"""Which role each column of a table gets."""

import io
import random

import pandas as pd
import pytest

import pipeemb as pe

ROWS = 12
KINDS = {
    "count": lambda rng, row: row + 1,
    "name": lambda rng, row: "".join(rng.sample("abcdefghij", 6)),
    "word": lambda rng, row: rng.choice(["ann", "bo"]),
    "date": lambda rng, row: f"2024-03-{28 - row} 10:00",
    "usdate": lambda rng, row: f"3/{row + 10}/2024",
    "grid": lambda rng, row: rng.choice([4, 8, 16]),
    "whole": lambda rng, row: rng.randint(5, 400),
    "real": lambda rng, row: rng.uniform(0.5, 0.9),
    "clock": lambda rng, row: f"0:0{rng.randint(1, 9)}:15",
    "done": lambda rng, row: "FINISHED",
    "spread": lambda rng, row: f"{rng.uniform(0.5, 0.9):.3f} ± 0.01",
}


def table(spec):
    """A column is `name:kind`, with `!` before a parameter and `*` before the score."""
    rng, columns = random.Random(0), [column.rpartition(":") for column in spec.split(",")]
    return pd.DataFrame(
        {name.lstrip("!*"): [KINDS[kind](rng, row) for row in range(ROWS)] for name, _, kind in columns}
    )


def roles(source, **options):
    (run,) = pe.read_trials(source, **options).runs.values()
    return run.roles


def read(text, **options):
    return pe.read_trials(pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False), **options)


@pytest.mark.parametrize(
    "spec",
    [
        "nick:name,student:word,day:usdate,!a:real,!b:grid,*val_acc:real,took:clock,gpu:real",
        "!rank:grid,!alpha:grid,*eval_loss:real,train_runtime:real",
        "!degree:grid,!cost:real,*accuracy:real",
        "!a:real,!b:grid,*accuracy:real,cost:real",
        "*loss:real,!a:real,!b:grid,!c:word",
        "!x:real,!y:real,*loss:real",
        "!a:real,best_epoch:whole,*best_val_loss:real,n_params:whole,wall:real",
        "!a:real,train_acc:real,test_acc:real,*valid_acc:real,!batch_size:grid",
        "!n_neighbors:count,*score:real",
        "Sr:count,!a:real,*Mean CV Score:spread,Time (s):real,outcome:done",
        "!max_iter:grid,!time_steps:grid,!loss_weight:real,!min_split_loss:real,*f1_macro:real,fit_time:real",
        "!iteration:grid,!step:real,*mse:real",
        "*accuracy:real,!batch_size:grid,!dropout:real,f1:real,!lr:real,time:real",
        "Name:name,State:done,Created:date,!bits:grid,!lr:real,!seed:grid,drift:real,epoch:grid,*val/loss:real",
        "Start Time:date,Run ID:name,Source Type:done,User:word,!a:real,!b:grid,*rmse:real,stage:word",
        "*mean_accuracy:real,training_iteration:grid,trial_id:name,pid:whole,!config/net/width:grid",
    ],
)
def test_parameters_and_the_score_are_told_from_the_rest(spec):
    found, columns = roles(table(spec)), [column.rpartition(":")[0] for column in spec.split(",")]
    assert [f"!{name}" for name in found if found[name] == "parameter"] == [c for c in columns if c[0] == "!"]
    assert [f"*{name}" for name in found if found[name] == "score"] == [c for c in columns if c[0] == "*"]


@pytest.mark.parametrize(
    ("spec", "message", "answer"),
    [
        ("a:real,val_loss:real,val_acc:real", "any of val_loss, val_acc", {"objective": "ACC"}),
        ("a:real,loss:real,test_loss:real", "any of loss, test_loss", {"roles": {"loss": "score"}}),
        ("params.a:whole,metrics.acc:count,metrics.f1:real", "any of acc, f1", {"objective": "F1"}),
        (
            "a:real,cost:real,error:real",
            "'cost' may be a parameter or a result",
            {"parameters": ["a", "cost"]},
        ),
        (
            "a:real,loss:real,shift:grid",
            "'shift' may be a parameter or a result",
            {"roles": {"sh*": "ignored"}},
        ),
    ],
)
def test_two_likely_readings_are_named_and_the_user_settles_them(spec, message, answer):
    with pytest.raises(pe.PipeembError, match=message):
        pe.read_trials(table(spec))
    assert len(pe.read_trials(table(spec), **answer)) == ROWS


def test_the_roles_are_printed_and_the_users_word_comes_first(caplog):
    frame = table("trial:count,seed:grid,a:real,b:grid,loss:real")
    assert roles(frame, roles={"SEED": "parameter", "b": "budget"}) == {
        **{"trial": "trial", "seed": "parameter", "a": "parameter"},
        **{"b": "budget", "loss": "score"},
    }
    assert "minimising loss.\n  parameter: seed, a\n  trial:     trial\n  budget:    b" in caplog.text
    for options, message in (
        ({"a": "knob"}, "Unknown role"),
        ({"z": "seed"}, "Unknown column"),
        ([], "roles"),
    ):
        with pytest.raises(pe.PipeembError, match=message):
            pe.read_trials(frame, roles=options)


def test_a_rank_that_follows_the_score_is_no_parameter_and_tells_the_direction():
    trials = read("rank,a,score\n2,1,0.5\n1,2,0.2\n3,4,0.9\n")
    assert (trials.best.params, trials.best.score) == ({"a": 2}, 0.2)


def test_rows_are_put_in_the_order_of_their_dates():
    frame = table("day:date,a:real,loss:real")
    assert list(pe.read_trials(frame).frame["loss"]) == list(frame["loss"])[::-1]


def test_keys_that_a_frame_of_dicts_puts_after_the_loss_are_parameters(classic):
    rows = [
        {"m": "a", "p": at / 7, "loss": at} if at % 2 else {"m": "b", "loss": at, "q": at / 7}
        for at in range(1, 9)
    ]
    assert set(pe.read_trials(pd.DataFrame(rows)).space.parameters) == {"m", "p", "q"}
    pipelines = classic.sample(20, stratified=True)
    frame = pd.DataFrame([classic.to_config(each) | {"loss": 0.5} for each in pipelines], dtype=object)
    assert list(pe.read_trials(frame, space=classic).frame["pipeline_id"]) == [each.id for each in pipelines]


def test_dicts_tuples_and_lambdas_keep_their_values():
    settings = [
        "{'sizes': (100,), 'opt': {'lr': np.float64(0.1)}, 'f': <function <lambda> at 0x1>, 'w': {0: 1}}",
        '{"sizes": [5, 5], "opt": {"lr": 0.2}, "f": <function <lambda> at 0x2>, "w": null}',
    ]
    frame = pe.read_trials(pd.DataFrame({"params": settings, "loss": [1, 2]})).to_frame()
    assert frame[["sizes", "opt.lr", "f", "w"]].to_numpy().tolist() == [
        [(100,), 0.1, "<function <lambda>>", "{0: 1}"],
        [(5, 5), 0.2, "<function <lambda>> #2", None],
    ]
    assert read('sizes,a,loss\n"64,32",0.5,0.1\n8,0.25,0.2\n').best.params["sizes"] == (64, 32)


def test_a_failure_in_place_of_a_score_is_a_status():
    assert list(read("a,loss\n1,0.5\n2,#N/A\n3,OOM\n4,#NUM!\n").frame["status"]) == [
        "ok",
        "crashed",
        "memout",
        "crashed",
    ]


def test_an_infeasible_arm_of_ax_is_never_the_best():
    trials = read(
        "trial_index,arm_name,trial_status,branin,norm,is_feasible,x\n"
        "0,0_0,COMPLETED,0.1,9.1,False,1\n1,1_0,COMPLETED,0.4,0.3,True,2\n2,2_0,CANDIDATE,,,,3\n",
        objective="branin",
        maximise=False,
    )
    assert list(trials.frame["status"]) == ["infeasible", "ok", "running"]
    assert trials.best.params == {"x": 2}


def test_the_parent_of_mlflow_runs_is_no_trial():
    trials = read(
        "run_id,metrics.loss,params.a,params.best_a,tags.mlflow.parentRunId\nc,0.3,2,,p\nb,0.2,1,,p\np,0.2,,1,\n"
    )
    assert trials.to_frame()[["trial", "a"]].to_numpy().tolist() == [["b", 1], ["c", 2]]


def test_the_trials_of_hyperopt():
    rows = [
        {"tid": tid, "state": 2, "result": result, "misc": {"tid": tid, "vals": vals}, "book_time": None}
        for tid, result, vals in [
            (0, {"loss": -0.5, "status": "ok", "accuracy": 0.5}, {"m": [0], "C": [0.5], "k": []}),
            (1, {"status": "fail"}, {"m": [1], "C": [], "k": [3.0]}),
        ]
    ]
    for frame in (pd.DataFrame(rows), pd.json_normalize(rows)):
        trials = pe.read_trials(frame)
        assert (trials.best.params, trials.best.score) == ({"m (index)": 0, "C": 0.5}, -0.5)
        assert list(trials.frame["status"]) == ["ok", "crashed"]


def test_a_row_for_each_epoch_makes_the_epoch_a_budget():
    trials = read("a,epoch,val_loss\n1,1,0.5\n1,2,0.2\n1,3,0.3\n2,1,0.6\n2,2,0.5\n2,3,0.4\n")
    assert (trials.best.params, trials.best.loss, trials.frame["budget"].max()) == ({"a": 1}, 0.2, 3)


def test_a_row_of_totals_is_no_trial_but_a_choice_called_sum_is():
    assert read("id,a,accuracy\n1,2,0.5\n2,4,0.6\nTotal,6,1.1\n").best.params == {"a": 4}
    assert read("pooling,accuracy\nmax,0.5\nmean,0.6\nsum,0.7\n").best.params == {"pooling": "sum"}


@pytest.mark.parametrize("deviation", ["std_err", "Standard Error", "loss_sd"])
def test_a_deviation_is_never_taken_for_the_score(deviation):
    text = f"penalty,mean,{deviation}\n0.1,0.81,0.0123\n1,0.93,0.0456\n10,0.72,0.0078\n"
    with pytest.raises(pe.PipeembError, match="Name one of penalty, mean"):
        read(text)
    assert read(text, objective="mean", maximise=True).best.params == {"penalty": 1}

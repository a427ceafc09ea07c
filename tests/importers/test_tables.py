import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import pipeemb as pe

CLEAN = """trial,model,C,depth,scale,val_loss
1,svm,0.5,,True,0.31
2,tree,,4,False,0.25
3,svm,12.5,,False,
4,tree,,None,True,0.125
"""


def read(tmp_path, text, **options):
    (tmp_path / "trials.csv").write_text(text, newline="")
    return pe.read_trials(tmp_path / "trials.csv", **options)


def configs(trials):
    return [trials.space.to_config(trials.pipeline(key)) for key in trials.frame["pipeline_id"]]


def test_cv_results_as_csv(runs, expected):
    trials, answer = pe.read_trials(runs / "sklearn-cv-results.csv"), expected["sklearn-cv-results.csv"]
    assert trials.frame["status"].value_counts().to_dict() == {"ok": 76, "crashed": 4}
    assert len(trials.pipelines) == answer["distinct_configs"]
    path = [[item["row"] + 1, -item["value"]] for item in answer["trajectory"]]
    assert trials.incumbents[["step", "loss"]].to_numpy().tolist() == path
    assert configs(trials)[answer["best_index"]] == answer["best_config"]
    really_none = [
        row for row, config in enumerate(configs(trials)) if config.get("clf__max_depth", 0) is None
    ]
    assert really_none == answer["rows_where_max_depth_is_really_None"]
    assert trials.runs["sklearn-cv-results"].metric == "mean test score over 3 folds"


def test_a_search_its_dict_its_frame_and_its_sorted_csv_agree(tmp_path):
    from sklearn.datasets import load_iris
    from sklearn.feature_selection import SelectKBest, chi2, f_classif
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import Pipeline
    from sklearn.tree import DecisionTreeClassifier

    grid = [
        {
            "clf": [DecisionTreeClassifier(random_state=0)],
            "clf__max_depth": [None, 1],
            "clf__max_features": [1, 1.0],
        },
        {"clf": [KNeighborsClassifier()], "clf__n_neighbors": [1, 30], "pre__score_func": [chi2, f_classif]},
    ]
    steps = Pipeline([("pre", SelectKBest(k=2)), ("clf", KNeighborsClassifier())])
    search = GridSearchCV(steps, grid, cv=2, scoring=["f1_macro", "accuracy"], refit="accuracy")
    with pytest.raises(pe.PipeembError, match="Fit it first"):
        pe.read_trials(search)
    live = pe.read_trials(search.fit(*load_iris(return_X_y=True)))
    assert live.incumbents[["step", "loss"]].iloc[-1].tolist() == [
        search.best_index_ + 1,
        -search.best_score_,
    ]
    assert len(live.pipelines) == 8
    frame = pd.DataFrame(search.cv_results_)
    frame.sort_values("rank_test_accuracy").to_csv(tmp_path / "results.csv")
    for source in (search.cv_results_, frame, tmp_path / "results.csv"):
        other = pe.read_trials(source, objective="accuracy")
        assert_frame_equal(other.frame.drop(columns="run"), live.frame.drop(columns="run"))


def test_a_plain_table(tmp_path, caplog):
    trials = read(tmp_path, CLEAN)
    assert configs(trials) == [
        {"model": "svm", "C": 0.5, "scale": True},
        {"model": "tree", "depth": 4, "scale": False},
        {"model": "svm", "C": 12.5, "scale": False},
        {"model": "tree", "depth": None, "scale": True},
    ]
    assert list(trials.frame["status"]) == ["ok", "ok", "crashed", "ok"]
    assert list(trials.incumbents["loss"]) == [0.31, 0.25, 0.125]
    assert "minimising val_loss" in caplog.text and "inferred from the trials" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "\ufeffMy runs\n\n" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("True", "TRUE").replace("False", "FALSE").replace("val_loss", "Val Loss"),
        CLEAN.replace(",,", ",NA,").replace(",\n", ",NaN\n").replace(",4,", ",4.0,"),
        "\n".join([CLEAN.splitlines()[0], *CLEAN.splitlines()[:0:-1]]),
        CLEAN.replace("loss\n", "loss\n-,,-,-,,-\n") + "Mean,,,,,0.23\n",
    ],
    ids=["semicolons", "tabs", "title", "case", "gaps", "sorted", "units and totals"],
)
def test_a_table_as_people_save_it(tmp_path, text):
    assert_frame_equal(read(tmp_path, text).frame, read(tmp_path, CLEAN).frame)


@pytest.mark.parametrize(
    ("column", "options", "loss"),
    [
        ("accuracy", {}, -0.31),
        ("neg_log_loss", {}, 0.125),  # no negated log loss is above zero
        ("errorRate", {}, 0.125),
        ("score", {"maximise": False}, 0.125),
        ("yield", {"objective": "yield", "maximise": True}, -0.31),
    ],
)
def test_the_direction(tmp_path, column, options, loss):
    assert read(tmp_path, CLEAN.replace("val_loss", column), **options).incumbents["loss"].iloc[-1] == loss


@pytest.mark.parametrize(
    ("column", "best"),
    [
        *((name, -0.125) for name in ("cv_rmse", "neg_log_loss", "log_loss", "Mean Test MAE", "r2", "score")),
        *((name, -0.31) for name in ("accuracy", "val_auc", "val_loss", "log_mse")),
    ],
)
def test_a_metric_that_cannot_be_negative_was_negated(tmp_path, column, best):
    text = CLEAN.replace("val_loss", column).replace("e,0.", "e,-0.")
    assert read(tmp_path, text).best.score == best


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("val_loss", "value"), "--maximise or --minimise"),
        (CLEAN.replace("val_loss", "yield"), "--objective"),
        (CLEAN.replace("0.25", "0.2x"), r"trials\.csv:3: '0\.2x'"),
        ("x,loss,status\n1,0.5,odd\n", r"trials\.csv:2: 'odd'.*no status"),
        ("trial,loss\n1,0.5\n", "no column holds a parameter"),
        (CLEAN.replace("12.5", "#DIV/0!"), r"trials\.csv:4: .*spreadsheet's error"),
        ("x,loss\n", "no trials"),
    ],
)
def test_an_unclear_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(pe.PipeembError, match=message):
        read(tmp_path, text)


def test_parameters_named_like_scores_stay_parameters(tmp_path):
    trials = read(
        tmp_path, "loss,min_split_loss,train_accuracy,test_accuracy\nhinge,1,1,0.5\nhuber,2,0.9,0.7\n"
    )
    assert configs(trials)[1] == {"loss": "huber", "min_split_loss": 2}
    assert list(trials.frame["loss"]) == [-0.5, -0.7]


def test_runs_folds_and_statuses(tmp_path):
    rows = ["a,1,0,0.1,done", "a,1,1,0.5,done", "a,2,0,0.2,done", "a,2,1,0.2,done", "b,2,0,9,Timed out"]
    trials = read(tmp_path, "\n".join(["run,k,fold,error,status", *rows]))
    assert trials.incumbents[["run", "step", "loss"]].to_numpy().tolist() == [["a", 2, 0.3], ["a", 4, 0.2]]
    assert list(trials.select("b").frame["status"]) == ["timeout"]


def test_the_running_best_trusts_the_largest_budget(tmp_path):
    trials = read(tmp_path, "k,budget,loss\n1,1,0.1\n2,9,0.3\n3,1,0.05\n4,9,0.2\n")
    assert list(trials.incumbents["loss"]) == [0.1, 0.3, 0.2]


def test_a_callable_refit_picks_the_best_and_lambdas_stay_apart(tmp_path):
    from sklearn.datasets import load_iris
    from sklearn.model_selection import GridSearchCV
    from sklearn.neighbors import KNeighborsClassifier

    grid = {"n_neighbors": [3, 70], "weights": [lambda d: 1 + 0 * d, lambda d: 1 / (1 + d)]}
    search = GridSearchCV(
        KNeighborsClassifier(), grid, cv=2, scoring={"AUC": "roc_auc_ovr"}, refit=lambda _: 2
    )
    trials = pe.read_trials(search.fit(*load_iris(return_X_y=True)))
    scores = search.cv_results_["mean_test_AUC"]
    assert (trials.best.params["n_neighbors"], trials.best.score) == (70, scores[2]) and scores[
        2
    ] < scores.max()
    pd.DataFrame(search.cv_results_).to_csv(tmp_path / "results.csv")
    saved = pe.read_trials(tmp_path / "results.csv", objective="AUC")
    assert len(saved.pipelines) == 4 and saved.pipelines.keys() == trials.pipelines.keys()

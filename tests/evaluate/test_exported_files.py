"""Exported source reads the user's own file, reproduces the reported loss, and holds none of its cells."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.evaluate import make_folds, score
from pipeemb.evaluate.metrics import metrics_for
from pipeemb.evaluate.source import portable_source
from pipeemb.evaluate.table import prepare

pytestmark = pytest.mark.filterwarnings("ignore")

PIPELINE = pe.Pipeline.parse("StandardScaler -> PCA(features=0.6) -> LogisticRegression")


def table(rows=90):
    rng = np.random.default_rng(0)
    job = rng.choice(["chef", "clerk", "pilot", "NA"], rows).astype(object)
    job[[3, 40]] = ["falconer", "luthier"]
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "pay": rng.integers(-3000, 3000, rows) / 2,
            "job": job,
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D"),
            "member": rng.random(rows) < 0.5,
            "y": np.where((job == "chef") ^ (rng.random(rows) < 0.15), "stays", "leaves"),
        }
    )


def csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


T = table()
GERMAN = T.assign(
    pay=[f"{pay:,.1f} €".translate(str.maketrans(",.", ".,")) for pay in T["pay"]],
    joined=T["joined"].dt.strftime("%d.%m.%Y"),
)
SLIPS = T.assign(
    job=T["job"].mask(T.index % 9 == 0, T["job"].str.upper()),
    pay=[
        f"({-pay})" if pay < 0 else "?" if pay > 1400 else f"<{pay}" if pay < 99 else pay for pay in T["pay"]
    ],
    y=T["y"].mask(T.index % 8 == 0, T["y"].str.title()).mask(T.index % 11 == 0, "N/A"),
)
ARFF = (
    "@relation r\n@attribute pay numeric\n@attribute job {chef,clerk,pilot,NA,falconer,luthier}\n"
    "@attribute joined date yy-MM-dd\n@attribute y {stays,leaves}\n@data\n% a remark\n"
) + csv(T[["pay", "job", "joined", "y"]], header=False, date_format="%y-%m-%d")
FILES = {
    "clean.csv": lambda path: path.write_text(csv(T)),
    "spaces.csv": lambda path: path.write_text(csv(T).replace(",", ", ")),
    "german.csv": lambda path: path.write_text("Staff, 2024;;\n\n" + csv(GERMAN, sep=";"), "cp1252"),
    "unicode.txt": lambda path: path.write_text(csv(T, sep="\t"), "utf-16"),
    "slips.csv": lambda path: path.write_text(csv(SLIPS[:50]) + ",,,,,\n" + csv(SLIPS[50:]), "utf-8-sig"),
    "no header.csv": lambda path: path.write_text(csv(T.assign(y=(T["y"] == "stays") + 9), header=False)),
    "index.csv.gz": lambda path: T.drop(columns="id").to_csv(path),
    "numbers.csv": lambda path: path.write_text(csv(T[["pay", "y"]].assign(y=(T["y"] == "stays") * 1.0))),
    "indicators.csv": lambda path: path.write_text(csv(pd.get_dummies(T, columns=["y"], dtype=int))),
    "book.xlsx": lambda path: T.to_excel(path, index=False, startrow=2, startcol=1),
    "frame.parquet": lambda path: T.assign(y=T["y"] == "stays").to_parquet(path),
    "declared.arff": lambda path: path.write_text(ARFF),
}


def run(source, monkeypatch, *files):
    monkeypatch.setattr(sys, "argv", ["best_pipeline.py", *map(str, files)])
    names = {"__name__": "__main__"}
    exec(source, names)
    return names


def searched(data):
    train, test = data.split(0.3, seed=1)
    return replace(train, test=test)


def reported(data, metric, pipeline=PIPELINE):
    return score(pipeline, data, np.arange(len(data.y)), None, metric=metric)


@pytest.mark.parametrize("name", FILES)
def test_the_script_reproduces_the_test_loss_from_the_file(name, tmp_path, monkeypatch):
    FILES[name](tmp_path / name)
    data = searched(pe.read_dataset(tmp_path / name, "6-7" if name == "indicators.csv" else None))
    source = pe.to_source(PIPELINE, data, metric="log_loss")
    assert run(source, monkeypatch, tmp_path / name)["loss"] == pytest.approx(reported(data, "log_loss"))
    assert not any(cell in source.casefold() for cell in ("chef", "falconer", "leaves")) or "indic" in name


@pytest.mark.parametrize("metric", metrics_for("classification"))
@pytest.mark.parametrize("target", ["y", "job"])
def test_the_script_knows_every_metric(metric, target, tmp_path, monkeypatch, capsys):
    (tmp_path / "t.csv").write_text(csv(T))
    data = searched(pe.read_dataset(tmp_path / "t.csv", target).subsample(70))
    loss = run(pe.to_source(PIPELINE, data, metric=metric), monkeypatch, tmp_path / "t.csv")["loss"]
    assert loss == pytest.approx(reported(data, metric))
    is_a_score = metric in ("f1", "roc_auc", "average_precision")
    assert f"({'one minus ' * is_a_score}{metric}): {loss:.4g}\n" in capsys.readouterr().out


def test_the_script_takes_a_test_file_of_another_form(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_text(csv(T[:60]))
    (tmp_path / "b.csv").write_text(
        csv(T[60:].assign(y=T["y"] + ".", job=T["job"].str.upper()).iloc[:, ::-1], sep=";")
    )
    data = pe.read_dataset(tmp_path / "a.csv", test=tmp_path / "b.csv")
    names = run(pe.to_source(PIPELINE, data, metric="log_loss"), monkeypatch, *sorted(tmp_path.iterdir()))
    assert names["loss"] == pytest.approx(reported(data, "log_loss"))


def test_the_pipeline_takes_the_file_as_pandas_reads_it_and_learns_levels_in_each_fold(tmp_path):
    (tmp_path / "t.csv").write_text(csv(T).replace(",", ", "))
    data, X, written = pe.read_dataset(tmp_path / "t.csv"), pd.read_csv(tmp_path / "t.csv"), {}
    y = X.pop(" y").to_numpy()
    forest = pe.Pipeline.parse("SelectKBest(features=0.7) -> RandomForest(n_estimators=3)")
    exec(pe.to_source(forest, data), written)
    widths = set()
    for train, test in make_folds(data, 5):
        model = written["pipeline"].fit(X.iloc[train], y[train])
        assert 1 - model.score(X.iloc[test], y[test]) == pytest.approx(score(forest, data, train, test))
        given = prepare(data).fold(train, test).X_test
        assert np.array_equal(model[0].transform(X.iloc[test]), given)
        widths.add(given.shape[1])
    assert len(widths) > 1


def test_source_without_the_data_fits_a_mixed_table_and_an_array(messy, wine):
    for data, X in ((messy, messy.X.astype({"soil": object})), (wine, wine.X.to_numpy())):
        written = {}
        exec(portable_source(PIPELINE, prepare(data).shape.columns), written)
        expected = pe.to_sklearn(PIPELINE, data).fit(data.X, data.y).predict_proba(data.X)
        assert written["pipeline"].fit(X, data.y).predict_proba(X) == pytest.approx(expected)


@pytest.mark.parametrize("export", [pe.to_source, pe.to_sklearn])
def test_a_wrong_kind_of_argument_is_named(export, wine):
    with pytest.raises(pe.PipeembError, match="must be a Pipeline, not text"):
        export("KNN", wine)
    with pytest.raises(pe.PipeembError, match="must be a Dataset, not a DataFrame"):
        export(PIPELINE, wine.X)

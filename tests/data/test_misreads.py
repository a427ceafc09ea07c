"""Cells that could be taken for something else get their right value, or a message that names them."""

import numpy as np
import pandas as pd
import pytest

import pipeemb as pe


@pytest.fixture
def read(tmp_path):
    def read(x=None, y=None, separator=",", **options):
        rows = len(y if x is None else x)
        x = [n % 7 for n in range(rows)] if x is None else x
        y = [n % 2 for n in range(rows)] if y is None else y
        pd.DataFrame({"x": x, options.pop("label", "y"): y}).to_csv(
            tmp_path / "t.csv", sep=separator, index=False
        )
        return pe.read_dataset(tmp_path / "t.csv", header=True, **options)

    return read


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["0", "1", "NA"], [0, 1]),
        (["1.0", "2.0", "-"], [1, 2]),
        (["yes", "no", "None"], ["no", "yes"]),
        (["cat", "dog", "NA", "#N/A"], ["cat", "dog"]),
        (["EU", "APAC", "NA"], ["APAC", "EU", "NA"]),
        (["Mild", "Severe", "None"], ["Mild", "None", "Severe"]),
        (["+", "-"], ["+", "-"]),
    ],
)
def test_a_word_for_a_gap_is_a_class_only_where_it_could_be_one(read, labels, classes):
    assert np.unique(read(y=labels * 10).y).tolist() == classes


@pytest.mark.parametrize(
    ("label", "values"),
    [
        ("y", np.arange(400) % 70 + 18),
        ("y", np.arange(400) % 20 + 25),
        ("rings", np.random.default_rng(0).binomial(60, 0.15, 3000)),
        ("age", np.arange(400) % 12 + 6),
    ],
)
def test_a_quantity_is_regression_unless_declared(read, label, values, caplog):
    data = read(y=values, label=label)
    assert data.task == "regression" and data.y.dtype == float and data.y.tolist() == values.tolist()
    assert "so the task is regression" in caplog.text
    assert read(y=values, label=label, classes=True).y.tolist() == values.tolist()


@pytest.mark.parametrize(
    ("label", "values", "task", "words"),
    [
        ("y", [0] * 95 + [648.56, 727.18, 90.1, 1200.75, 31.4], "regression", "--task classification"),
        ("visits", np.arange(110) % 11, "regression", "--task classification"),
        ("y", np.arange(90) % 9 / 2 + 1, "regression", "--task classification"),
        ("rating", np.arange(100) % 5 + 1, "classification", "--task regression"),
        ("price_range", np.arange(100) % 4, "classification", "--task regression"),
        ("y", [1.1, 1.2, 2.1, 2.2] * 25, "classification", "--task regression"),
        ("class", np.arange(100) % 5, "classification", ""),
    ],
)
def test_the_task_of_few_numbers_is_said(read, label, values, task, words, caplog):
    assert read(y=values, label=label).task == task
    assert words in caplog.text and ("--task" in caplog.text) == bool(words)


def test_many_numbered_classes_are_a_target(read):
    letters = np.random.default_rng(0).integers(1, 27, 800)
    for y, label in ((letters, "y"), (np.arange(400) % 40, "y"), (np.arange(400) % 43 + 100, "class")):
        assert read(y=y, label=label).y.tolist() == y.tolist()


@pytest.mark.parametrize(
    ("cells", "separator"), [(["953", "1.307"], ","), (["2.450", "1.307"], ";"), (["953 €", "1.307 €"], "\t")]
)
def test_a_dot_that_may_part_thousands_is_not_guessed(read, cells, separator):
    with pytest.raises(pe.PipeembError, match="decimal point or a thousands dot"):
        read(cells * 3, separator=separator)
    assert read(cells * 3, separator=separator, decimal=",").X["x"][1] == 1307
    assert read(cells * 3, separator=separator, decimal=".").X["x"][1] == 1.307


@pytest.mark.parametrize(
    ("cells", "value"),
    [(["1.307", "953", "0.5"], 1.307), (["1.307", "2.450", "0"], 1.307), (["1.307", "1.200.000"], 1307)],
)
def test_other_cells_settle_the_dot(read, cells, value):
    assert read(cells * 2).X["x"][0] == value


def test_a_limit_is_its_number_among_measurements_and_a_level_among_ranks(read):
    assert read(["<0.05", "0.3", "> 9", "≤0.1"]).X["x"].tolist() == [0.05, 0.3, 9, 0.1]
    assert read(["<0,05", "0,3"] * 2, separator=";").X["x"].tolist() == [0.05, 0.3] * 2
    assert list(read(["1", "2", ">2", "1"]).X["x"].cat.categories) == ["1", "2", ">2"]
    with pytest.raises(pe.PipeembError, match="csv:2: '<LOD' in column 'x' is not a number"):
        read(["<LOD", "n.d.", "trace", *np.arange(12) / 8])


@pytest.mark.skipif(pd.__version__ < "3", reason="pandas 2 reads dates only from 1677 to 2262")
def test_dates_of_any_year_are_read_and_a_stray_among_them_is_named(read):
    days = read(["9999-12-31", "0001-01-01", "31/12/9999", "0000-00-00", "1970-01-02 12:00"]).X["x"]
    assert days.fillna(0).tolist() == [2932896, -719162, 2932896, 0, 1.5]
    for stray in ("soon", "2024-02-31"):
        with pytest.raises(pe.PipeembError, match=f"csv:2: '{stray}'"):
            read([stray, *(f"2024-01-{day}" for day in range(10, 30))])


def test_a_short_year_is_last_unless_the_cells_suggest_otherwise(read):
    assert read(["31-12-19", "02-01-20"] * 2).X["x"].tolist() == [18261, 18263] * 2
    with pytest.raises(pe.PipeembError, match="may start or end with its year"):
        read(["19-12-31", "20-01-02"] * 2)


def test_a_test_file_follows_the_training_file_where_its_own_cells_are_ambiguous(tmp_path):
    (tmp_path / "a.csv").write_text("d;x;y\n13/01/1970;0,5;p\n02/01/1970;1,5;q\n")
    (tmp_path / "b.csv").write_text("d;x;y\n03/01/1970;1.307;p\n04/01/1970;2;NA\n")
    test = pe.read_dataset(tmp_path / "a.csv", test=tmp_path / "b.csv").test
    assert test.X.to_numpy().tolist() == [[2, 1307]]


def arff(tmp_path, kind, *rows):
    head = f"@relation r\n@attribute x {kind}\n@attribute y {{p,q}}\n@data\n"
    (tmp_path / "t.arff").write_text(head + "\n".join(rows))
    return pe.read_dataset(tmp_path / "t.arff")


@pytest.mark.parametrize(
    ("form", "cell", "hour"),
    [
        ('"yy-MM-dd"', "19-12-31", 0),
        ("yyyyMMdd", "20191231", 0),
        ("'dd MMM yyyy hh:mm a'", "'31 Dec 2019 06:00 PM'", 18),
        ("\"yyyy-dd-MM'T'HH:mm:ssZ\"", "2019-31-12T13:00:00+0100", 12),
    ],
)
def test_an_arff_date_has_its_declared_format(tmp_path, form, cell, hour):
    days = arff(tmp_path, f"date {form}", f"{cell},p", "?,q").X["x"]
    assert days.fillna(0).tolist() == [18261 + hour / 24, 0]
    with pytest.raises(pe.PipeembError, match=r"arff:6: 'May' in column 'x' is not a date"):
        arff(tmp_path, f"date {form}", f"{cell},p", "May,q")


def test_a_gap_in_sparse_arff_is_no_level(tmp_path):
    X = arff(tmp_path, "{r,g,b}", "{0 ?,1 q}", "{}", "{0 b}").X.toarray()
    assert np.nan_to_num(X, nan=-1).tolist() == [[-1, -1], [0, 0], [0, 1]]


@pytest.mark.parametrize("rows", [("1,p", "2,q"), ("{0 1}", "{0 2,1 q}")])
def test_instance_weights_are_refused_unless_all_are_equal(tmp_path, rows):
    with pytest.raises(pe.PipeembError, match="arff:6: this row has the instance weight 5"):
        arff(tmp_path, "numeric", rows[0], rows[1] + ", {5}")
    weighted = arff(tmp_path, "numeric", *(row + ",{2}" for row in rows))
    assert weighted.fingerprint == arff(tmp_path, "numeric", *rows).fingerprint

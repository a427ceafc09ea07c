import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_wine

import pipeemb as pe

HEADER = ["area", "ratio", "colour", "seen", "class"]
COLOURS, CLASSES = ["red", "NA", "dark blue"], ["Besni", "None"]
ROWS = [
    [str(1000 + 137 * i), f"{(i - 9) * 0.25:.2f}", COLOURS[i % 3], f"2024-01-{i + 1:02}", CLASSES[i % 2]]
    for i in range(24)
]


def text(rows=ROWS, header=HEADER, separator=",", **spellings):
    def spelt(row):
        return [spellings.get(name, str)(cell) for name, cell in zip(HEADER, row, strict=True)]

    return "".join(separator.join(row) + "\n" for row in [*([header] if header else []), *map(spelt, rows)])


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        (tmp_path / name).write_text(content, encoding="utf-8", newline="")
        return pe.read_dataset(tmp_path / name, **options)

    return read


SAME = {
    "clean": text(),
    "no header": text(header=None),
    "windows": "\ufeff" + text().replace("\n", "\r\n"),
    "tabs": text(separator="\t"),
    "spaces after commas": text(separator=", "),
    "trailing separator": text().replace("\n", ",\n"),
    "title": "Raisins, 2024\n\n# exported today\n" + text(),
    "padded title and empty rows": "Raisins,,,,\n,,,,\n" + text() + ",,,,\n\n",
    "excel hint": "sep=;\n" + text(separator=";"),
    "total row": text() + "Total,12,,,\n",
    "joined files": text(ROWS[:12]) + text(ROWS[12:]),
    "thousands commas": text(area=lambda cell: f'"{int(cell):,}"'),
    "german": text(separator=";", area=lambda c: f"{c[0]}.{c[1:]}", ratio=lambda c: c.replace(".", ",")),
    "units": text(area=lambda cell: f"{cell} mm²", ratio=lambda cell: cell.replace("-", "−")),
    "accounts": text(ratio=lambda cell: f"({cell[1:]})" if cell[0] == "-" else f"${cell}"),
    "day first": text(seen=lambda cell: f"{cell[8:]}/01/2024"),
    "month first": text(seen=lambda cell: f"1/{int(cell[8:])}/2024"),
    "month name": text(seen=lambda cell: f"{cell[8:]} Jan 2024"),
    "slips of spelling": text().replace("Besni", "besni.", 1).replace("red", "RED", 1),
    "pandas index": "".join(f"{i - 1 if i else ''},{line}\n" for i, line in enumerate(text().splitlines())),
    "id column": "".join(f"{i or 'Id'},{line}\n" for i, line in enumerate(text().splitlines())),
}


@pytest.mark.parametrize("form", SAME)
def test_every_way_of_saving_gives_the_same_values(read, form):
    data = read(SAME[form])
    area, ratio, colour, seen = (column.tolist() for _, column in data.X.items())
    assert area == [1000 + 137 * i for i in range(24)]
    assert ratio == [(i - 9) * 0.25 for i in range(24)]
    assert colour == COLOURS * 8
    assert seen == [19723 + i for i in range(24)]
    assert data.y.tolist() == CLASSES * 12


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        (text([]), {}, "no rows"),
        (text(), {"target": "clas"}, "Did you mean 'class'"),
        (text(), {"target": 0}, "counted from 1"),
        (text(), {"task": "regression"}, "csv:2: 'Besni' in column 'class' is not a number"),
        (text(), {"task": "regresion"}, "Did you mean 'regression'"),
        (text().replace("1137", "inf"), {"target": "area"}, "csv:3: column 'area' is infinite"),
        (text(ROWS[::2]), {}, "single class"),
        (text(), {"drop": "1-4"}, "at least one feature"),
        (text().replace("1137", "about 1137"), {}, r"csv:3: 'about 1137' in column 'area'"),
        (text().replace("1137", "inf"), {}, "csv:3: column 'area' is infinite"),
        (text().replace("1137,", "1,137,"), {}, "csv:3: this row has 6 cells"),
        (text().replace("1137,", ""), {}, "csv:3: this row has 4 cells"),
        (text().replace("ratio", "area"), {}, "two columns are named"),
        (text(ROWS[:12], seen=lambda cell: f"{cell[8:]}/01/2024"), {}, "day or the month"),
        ("a;y\n" + "1,234;p\n5,678;q\n" * 3, {}, "decimal comma"),
        ("2019,2020,kind\n" + "1.5,2.5,p\n3.5,4.5,q\n" * 3, {}, "header or data"),
    ],
)
def test_a_bad_file_gets_its_cause(read, content, options, message):
    with pytest.raises(pe.PipeembError, match=message):
        read(content, **options)


def test_a_huge_text_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(501 * 2**20)
    with pytest.raises(pe.PipeembError, match="500 MB"):
        pe.read_dataset(tmp_path / "huge.csv")


def test_options_settle_what_is_ambiguous(read):
    content = "a;y\n" + "1,234;p\n5,678;q\n" * 3
    assert read(content, decimal=",").X["a"][0] == 1.234
    assert read(content, decimal=".").X["a"][0] == 1234
    assert list(read("2019,2020,kind\n" + "1.5,2.5,p\n3.5,4.5,q\n" * 3, header=True).X) == ["2019", "2020"]


def test_gaps_are_missing_among_numbers_and_short_codes_stay_apart(read):
    data = read("x,gene,y\n1,AA,a\nNA,Aa,A\n?,?,NA\n4,aa,a\n5,aa,\n")
    assert data.X["x"].isna().tolist() == [False, True, True, False]
    assert list(data.X["gene"].cat.categories) == ["AA", "Aa", "aa"]
    assert data.y.tolist() == ["a", "A", "NA", "a"]


def test_a_target_spread_over_columns_never_leaks(read):
    hot = ["1,-1,-1", "-1,1,-1", "-1,-1,1"]
    content = "".join(f"{i / 7},{hot[i % 3]}\n" for i in range(30))
    for options in ({}, {"target": 2}, {"target": 4, "drop": 2}):
        with pytest.raises(pe.PipeembError, match="--target 2-4"):
            read(content, **options)
    combined, one = read(content, target="2-4"), read(content, drop=["2,3"])
    assert (list(combined.X), combined.y.tolist()) == (["1"], [2, 3, 4] * 10)
    assert (list(one.X), one.y.tolist()) == (["1"], [-1, -1, 1] * 10)
    with pytest.raises(pe.PipeembError, match="exactly one"):
        read(content, target="2-3")


def test_a_test_file_is_typed_and_spelt_as_the_training_file(read, tmp_path):
    other = tmp_path / "test.csv"
    other.write_text("y,doors\n>50K.,4\n<=50K.,7\n")
    data = read("doors,y\n2,<=50K\n4,>50K\n5more,>50K\n", test=other, header=True)
    assert data.test.y.tolist() == [">50K", "<=50K"]
    assert data.test.X["doors"].cat.codes.tolist() == [1, 3]
    assert data.split(0.5)[1] is data.test
    with pytest.raises(pe.PipeembError, match="no column 'class'"):
        read(text(), test=other)


ARFF = """% a remark
@RELATION 'a b'
@attribute n\tinteger
@attribute 'a r' real [0,1]
@attribute when date "yyyy-MM-dd"
@attribute kind {'50% off',é}
@attribute class {None,NA,unused}
@data
1.7,?,1970-01-03,'50% off',None % a remark
2\t0.5\t?\t?\tNA
"""


def test_arff_forms_that_its_library_misreads(read):
    data = read("\ufeff" + ARFF, "data.ARFF")
    assert data.X.iloc[0].fillna(-1).tolist() == [1.7, -1, 2, "50% off"]
    assert data.X.iloc[1].isna().tolist() == [False, False, True, True]
    assert data.y.tolist() == ["None", "NA"]


@pytest.mark.parametrize(
    "row", ["1,2,?,é", "1,2,?,é,NA,9", "x,2,?,é,NA", "1,2,?,other,NA", "1,2,?,'é,NA", "{9 1}"]
)
def test_a_broken_arff_row_is_named(read, row):
    with pytest.raises(pe.PipeembError, match=r"data\.arff:11: "):
        read(ARFF + row, "data.arff")


def test_sparse_arff_stays_sparse_and_an_omitted_nominal_is_its_first_value(read):
    head = "@relation r\n@attribute c {u,v,w}\n@attribute x numeric\n@attribute y {p,q}\n@data\n"
    data = read(head + "{0 w,2 q}\n{1 2.5}\n{}\n", "data.arff")
    assert data.X.format == "csr"
    assert data.X.toarray().tolist() == [[0, 0, 1], [2.5, 0, 0], [0, 0, 0]]
    assert data.y.tolist() == ["q", "p", "p"]


def test_files_frames_and_arrays_agree(tmp_path):
    frame = load_wine(as_frame=True).frame
    X, y = load_wine(return_X_y=True)
    frame.to_parquet(tmp_path / "w.parquet")
    frame.to_csv(tmp_path / "w.csv")
    sources = [
        tmp_path / "w.parquet",
        tmp_path / "w.csv",
        frame,
        (X, y),
        frame.to_numpy(),
        (X.tolist(), list(y)),
    ]
    found = [*map(pe.read_dataset, sources), pe.read_dataset(X, y)]
    assert len({data.fingerprint for data in found}) == 1
    assert np.array_equal(found[0].X, X) and np.array_equal(found[0].y, y)
    assert np.array_equal(pe.read_dataset("wine").X, X)
    assert np.array_equal(pe.read_dataset((sparse.csr_array(X), y)).X.toarray(), X)
    for features in (X, sparse.csr_array(X)):
        quantity = pe.read_dataset((features, X[:, 0]))
        assert quantity.task == "regression" and np.array_equal(quantity.y, X[:, 0])
    with pytest.raises(pe.PipeembError, match="178 rows"):
        pe.read_dataset((X, y[1:]))


def test_parts_are_stratified_and_training_keeps_a_class_of_one():
    data = pe.read_dataset((np.arange(401.0)[:, None], np.repeat(["a", "b", "c"], [300, 100, 1])))
    train, test = data.split(0.25, seed=3)
    assert sorted([*train.X["1"], *test.X["1"]]) == list(range(401))
    assert pd.Series(test.y).value_counts().to_dict() == {"a": 75, "b": 25}
    assert pd.Series(data.subsample(41).y).value_counts().to_dict() == {"a": 30, "b": 10, "c": 1}
    assert train.fingerprint == data.split(0.25, seed=3)[0].fingerprint != data.split(0.25, 4)[0].fingerprint


def test_the_published_datasets_have_their_indexed_shapes(shared):
    index = pd.read_csv(shared / "datasets/INDEX.csv", index_col="file")
    small = index[(index["rows"] < 10_000) & ~index.index.str.contains("_test|all-data|madelon")]
    for file, facts in small.iterrows():
        target = {"mushrooms": 1, "ml-prove": "52-57"}.get(facts["dataset"])
        data = pe.read_dataset(shared / "datasets" / file, target)
        assert data.X.shape == (facts["rows"], facts["numeric_features"] + facts["nominal_features"]), file
        assert len(set(data.y)) == facts["classes_present"], file
        assert sparse.issparse(data.X) == (facts["format"] == "sparse arff")
        if not sparse.issparse(data.X):
            assert data.X.isna().sum().sum() == facts["missing_cells"], file
            assert (data.X.dtypes == "category").sum() == facts["nominal_features"], file
    with pytest.raises(pe.PipeembError, match="--target 52-57"):
        pe.read_dataset(shared / "datasets/ml-prove/train.csv")

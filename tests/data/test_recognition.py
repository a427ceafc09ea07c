from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_classification

import pipeemb as pe
from pipeemb.data.recognition import Recogniser


@pytest.fixture(scope="module")
def known(shared):
    def read(name):
        return pe.read_dataset(
            shared / f"datasets/{name}_train.arff", test=shared / f"datasets/{name}_test.arff"
        )

    return {name: read(name) for name in ("car", "dexter", "germancredit", "krvskp", "semeion", "yeast")}


def found(data, known):
    recogniser = Recogniser(data)
    return [name for name, other in known.items() if recogniser.matches(other.signature)]


def test_parts_are_recognised_as_their_dataset_and_no_other(known):
    for name, data in known.items():
        rows = np.random.default_rng(0).permutation(len(data.y))
        for part in (data, data.take(rows), data.take(rows[:60]), data.test):
            assert found(part, known) == [name]


def test_another_format_with_other_names_order_and_labels_is_recognised(known, tmp_path):
    for name in ("car", "germancredit", "krvskp", "semeion", "yeast"):
        table = known[name].X.iloc[::-1, ::-1].add_prefix("new ")
        table.assign(y=np.unique(known[name].y, return_inverse=True)[1][::-1]).to_csv(
            tmp_path / "x.csv", index=False
        )
        assert found(pe.read_dataset(tmp_path / "x.csv"), known) == [name]


def test_unseen_rows_and_a_dropped_column_are_recognised(known):
    training = {name: replace(data, test=None) for name, data in known.items()}
    for name in ("car", "germancredit", "krvskp", "semeion", "yeast"):
        assert found(known[name], training) == found(known[name].test, training) == [name]
        assert found(replace(training[name], X=training[name].X.iloc[:, 1:]), known) == [name]


def test_random_bits_of_the_same_shape_are_not_mistaken(known):
    rng = np.random.default_rng(0)
    bits = pe.read_dataset((rng.random((500, 256)) < 0.33, rng.integers(0, 10, 500)))
    assert found(bits, known) == []


@pytest.mark.parametrize(("rows", "columns"), [(60, 4), (300, 8), (2000, 20)])
def test_datasets_from_one_generator_are_told_apart(rows, columns):
    made = {seed: pe.read_dataset(make_classification(rows, columns, random_state=seed)) for seed in range(6)}
    assert [found(data, made) for data in made.values()] == [[seed] for seed in made]

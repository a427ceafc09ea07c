import pytest

import pipeemb as pe


def read(tmp_path, first_name, first_cells, above=""):
    """A table sorted by class, so that a column which numbers its rows would give the class away."""
    rows = [f"{cell},{n % 7}.5,{n % 5},{'ab'[n // 20]}" for n, cell in enumerate(first_cells)]
    (tmp_path / "t.csv").write_text(above + "\n".join([f"{first_name},size,age,kind", *rows]))
    return pe.read_dataset(tmp_path / "t.csv")


@pytest.mark.parametrize("name", ["Sample No.", "Sample ID", "sample_id", "PassengerId", "Case #"])
def test_a_column_named_as_an_identifier_is_left_out(tmp_path, name):
    assert list(read(tmp_path, name, range(500, 620, 3)).X) == ["size", "age"]


@pytest.mark.parametrize("cells", [range(40), range(40, 0, -1)])
def test_a_first_column_that_counts_the_rows_is_left_out(tmp_path, cells):
    assert list(read(tmp_path, "Patient", cells).X) == ["size", "age"]


@pytest.mark.parametrize(
    ("name", "cells"), [("Acid", range(500, 620, 3)), ("Year", range(1980, 2020)), ("Farm ID", [1, 2] * 20)]
)
def test_measurements_and_repeated_identifiers_stay(tmp_path, name, cells):
    assert list(read(tmp_path, name, cells).X) == [name, "size", "age"]


def test_merged_cells_above_the_header_are_skipped(tmp_path):
    grouped = read(tmp_path, "dose", [1, 2] * 20, above="Measured,,,Outcome\n")
    assert grouped.fingerprint == read(tmp_path, "dose", [1, 2] * 20).fingerprint

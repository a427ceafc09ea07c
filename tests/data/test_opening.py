"""Other encodings, compressed files and workbooks give the cells of plain UTF-8."""

import datetime
import gzip
import zipfile

import openpyxl
import pandas as pd
import pytest

import pipeemb as pe
from pipeemb.data import read_table
from pipeemb.evaluate.source import to_source

TABLE = pd.DataFrame(
    {
        "town": ["Genève", "Köln", "°C ± ½"] * 8,
        "cost €": [953, 1.307, 2.5] * 8,
        "weight": [953, 1.307, 120] * 8,
        "seen": [datetime.datetime(2024, 1, day + 1) for day in range(24)],
        "y": ["oui", "où"] * 12,
    }
)
TEXT = TABLE.drop(columns="weight").to_csv(index=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_each_of_excels_encodings_is_read(tmp_path, encoding):
    (tmp_path / "t.csv").write_text(TEXT, encoding, newline="\r\n")
    table = read_table(tmp_path / "t.csv")
    assert (table["town"].tolist(), table.columns[1]) == (TABLE["town"].tolist(), "cost €")


@pytest.mark.parametrize(
    ("encoding", "labels", "given"),
    [
        ("cp932", ["正常", "異常"], None),
        ("cp1251", ["здоров", "болен"], None),
        ("koi8-r", ["да", "нет"], "koi8-r"),
    ],
)
def test_another_code_page_is_named_and_its_export_reads_it(tmp_path, caplog, encoding, labels, given):
    table = pd.DataFrame({"x": [row / 7 for row in range(24)], "y": labels * 12})
    table.to_csv(tmp_path / "t.csv", index=False, encoding=encoding)
    data, script = pe.read_dataset(tmp_path / "t.csv", encoding=given), {}
    exec(to_source(pe.Pipeline.parse("GaussianNB"), data), script)
    assert list(data.y) == list(script["read"](tmp_path / "t.csv")[1]) == labels * 12
    assert (f"read as {encoding}, which gives {labels[0]!r}" in caplog.text) == (given is None)
    for wrong, message in (("utf-8", "not utf-8 text"), ("klingon", "Unknown encoding")):
        with pytest.raises(pe.PipeembError, match=message):
            pe.read_dataset(tmp_path / "t.csv", encoding=wrong)


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_a_compressed_file_is_read_under_its_own_name(tmp_path, suffix):
    plain = TABLE.drop(columns="weight")
    plain.to_csv(tmp_path / f"towns.csv.{suffix}", index=False)
    data = pe.read_dataset(tmp_path / f"towns.csv.{suffix}")
    assert (data.name, data.fingerprint) == ("towns", pe.read_dataset(plain).fingerprint)


def test_a_workbook_is_read_past_an_empty_sheet_a_title_and_a_margin(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("towns")
    for row in [[], ["Towns, 2024"], [], list(TABLE), *TABLE.to_numpy().tolist()]:
        sheet.append([None, *row])
    book.save(tmp_path / "t.xlsx")
    assert pe.read_dataset(tmp_path / "t.xlsx").fingerprint == pe.read_dataset(TABLE).fingerprint
    assert read_table(tmp_path / "t.xlsx").index[0] == 5


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv.gz", gzip.compress(TEXT.encode())[:-20], "cut short"),
        ("t.csv.bz2", b"a,b\n", "cannot unpack"),
        ("t.xlsx", b"a,b\n", "Excel workbook"),
        ("t.csv", TEXT.encode("utf-16")[:-1], "cut short"),
        ("t.csv", b"\x89PNG\0\0", "not plain text"),
    ],
)
def test_a_damaged_file_gets_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(pe.PipeembError, match=message):
        read_table(tmp_path / name)


def test_an_archive_of_several_files_and_one_that_unpacks_past_the_limit_are_refused(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("train.csv", TEXT)
        archive.writestr("test.csv", TEXT)
    with pytest.raises(pe.PipeembError, match="holds 2 files"):
        read_table(tmp_path / "t.zip")
    monkeypatch.setattr("pipeemb.data.opening._MOST_MEGABYTES", 1)
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"1,2\n" * 2**19))
    with pytest.raises(pe.PipeembError, match="1 MB at most"):
        read_table(tmp_path / "t.gz")


def test_the_words_to_check_hold_every_doubtful_letter(tmp_path, caplog):
    rows = "".join(f"{n / 7},{['nemocný', 'zdravý člověk'][n % 2]}\n" for n in range(40))
    (tmp_path / "t.csv").write_bytes(f"a,y\n{rows}".encode("cp1250"))
    assert repr(str(pe.read_dataset(tmp_path / "t.csv").y[1]).split()[1]) in caplog.text

"""The text or the cells of a data file, however it is encoded or packed."""

import bz2
import codecs
import datetime
import gzip
import lzma
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import chardetng_py
import pandas as pd

from pipeemb.errors import PipeembError, require
from pipeemb.files import PathLike
from pipeemb.progress import note
from pipeemb.wording import in_prose

_MOST_MEGABYTES = 500  # cells held as text take over ten times the size of their file
# What browsers mean by these names, and Windows writes, is more than Python's codecs of them hold.
_WINDOWS_CODECS = {"shift_jis": "cp932", "euc_kr": "cp949", "big5": "cp950", "gbk": "gb18030"}
_OTHER_ENCODING = "Save it as UTF-8, or give a dataset's --encoding (encoding=)."


def _only_member(path: Path, mode: str) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|\.DS_Store$", name)]
        if len(names) != 1:
            raise PipeembError(f"{path}: the archive holds {len(names)} files. Unpack it, and name one.")
        return archive.open(names[0])


_UNPACKERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def is_workbook(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".xlsx", ".xlsm")


def is_packed(path: PathLike) -> bool:
    """Whether the file is a workbook or compressed, so that its bytes are not its text."""
    return is_workbook(path) or Path(path).suffix.lower() in _UNPACKERS


def unpacked_name(path: PathLike) -> Path:
    """`runs.csv` for `runs.csv.gz`."""
    return Path(path).with_suffix("") if Path(path).suffix.lower() in _UNPACKERS else Path(path)


def table_stem(path: PathLike) -> str:
    return unpacked_name(path).stem


def read_data_text(path: PathLike, encoding: str | None = None) -> tuple[str, str]:
    """The text, and the encoding that it had."""
    require(encoding, str | None, "The encoding")
    file = Path(path)
    try:
        _check_size(file.stat().st_size, path)
        with _UNPACKERS.get(file.suffix.lower(), open)(file, "rb") as stream:
            content = stream.read(_MOST_MEGABYTES * 2**20 + 1)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if cause := getattr(error, "strerror", None):
            raise PipeembError(f"{path}: {cause}. Check the path.") from error
        raise PipeembError(f"{path}: cannot unpack this. It may be cut short, or have a password.") from error
    _check_size(len(content), path)
    chosen = encoding or _encoding_of(content)
    try:
        text = content.decode(chosen)
    except LookupError:
        raise PipeembError(f"Unknown encoding {chosen!r}. Give one such as utf-8, cp1252 or cp932.") from None
    except UnicodeError as error:
        raise PipeembError(
            f"{path}: this is not {chosen} text, or it is cut short. {_OTHER_ENCODING}"
        ) from error
    if "\0" in text:
        raise PipeembError(f"{path}: this holds NUL bytes, so it is not plain text. Save it as CSV in UTF-8.")
    if not (encoding or chosen.startswith("utf")) and (words := _words_to_check(text)):
        note(f"{path}: read as {chosen}, which gives {in_prose(words)}. Is any garbled? {_OTHER_ENCODING}")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text), chosen


def _words_to_check(text: str) -> list[str]:
    """Words that show the most letters beyond ASCII, since code pages agree on some and not on others."""
    examples = {}
    for letter in sorted(set(text) - set(map(chr, range(128))), key=text.index)[:200]:
        start = max(0, text.index(letter) - 12)
        word = re.findall(rf"\w*{letter}[\w\x80-\xff]*", text[start : start + 30])[0]
        examples[word] = {each for each in word if not each.isascii()}
    chosen, shown = set[str](), set[str]()
    for _ in range(min(len(examples), 6)):
        word = max(examples, key=lambda word: len(examples[word] - shown))
        chosen.add(word)
        shown |= examples[word]
    return [repr(word) for word in examples if word in chosen]


def _encoding_of(content: bytes) -> str:
    """By Firefox's detector, which unlike others never mistakes UTF-8. It leans to Western Europe."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    name = codecs.lookup(chardetng_py.detect(content, allow_utf8=True, tld=b"fr")).name
    return _WINDOWS_CODECS.get(name, name)


def read_sheet(path: PathLike) -> tuple[pd.DataFrame, int]:
    """The first sheet that holds anything, as text cells indexed by row number, and its place from 0."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()), path)
        # openpyxl warns of styles and extensions, which play no part here.
        with warnings.catch_warnings(action="ignore"), pd.ExcelFile(path, engine="openpyxl") as book:
            names = book.sheet_names
            sheets = (book.parse(name, header=None, dtype=object, na_filter=False) for name in names)
            place, sheet = next((pair for pair in enumerate(sheets) if pair[1].size), (0, pd.DataFrame()))
    except (OSError, KeyError, ValueError, TypeError, SyntaxError, zlib.error, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or "cannot read this as an Excel workbook"
        raise PipeembError(f"{path}: {cause}. Check the path, or save the sheet as CSV.") from error
    if len(names) > 1:
        note(f"{path}: read the sheet {names[place]!r}. To use another, move it to the front.")
    return sheet.map(_cell_text).set_axis(sheet.index + 1), place


def _cell_text(cell: Any) -> str:
    if pd.isna(cell):
        return "#N/A"  # as pandas gives every cell that shows an error
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    text = unicodedata.normalize("NFC", str(cell)).strip()
    # The cell is known to be a number, and a fourth decimal shows that its point parts no thousands.
    return f"{text}0" if isinstance(cell, float) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text


def _check_size(size: int, path: PathLike) -> None:
    if size > _MOST_MEGABYTES * 2**20:
        raise PipeembError(f"{path}: a table may be {_MOST_MEGABYTES} MB at most. Save it as Parquet.")

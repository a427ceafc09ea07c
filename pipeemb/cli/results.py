"""Where a command writes, such that it never replaces results of other settings."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from pipeemb.errors import PipeembError
from pipeemb.files import read_json, write_text

DEFAULT_ROOT = Path("pipeemb-out")
_VERSION = 1


def digest(value: object) -> str:
    return hashlib.blake2b(repr(value).encode(errors="surrogatepass"), digest_size=8).hexdigest()


def file_stem(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[:60]


def numbered(stem: str) -> Iterator[str]:
    return (stem if number == 1 else f"{stem}-{number}" for number in count(1))


class Results:
    """A command's `files` (names or patterns), and the record beside them of what they were made from.

    The record holds hashes only, as people share these folders. `sources` are the paths of runs: more of
    them may replace the results, since nothing is lost.
    """

    def __init__(
        self, command: str, files: Iterable[str], settings: Mapping[str, Any], sources: Iterable[str] = ()
    ) -> None:
        self._command, self._files = command, list(files)
        self._record_name = f"{command}.settings.json"
        self._sources = sorted({digest(str(Path(source).resolve())) for source in sources})
        self._settings = {name: digest(value) for name, value in settings.items() if value not in (None, ())}

    def check(self, out: Path | None) -> None:
        """Refuse an `--out` that is taken. Call it before long work."""
        if out and (conflict := self._conflict(out)):
            raise PipeembError(f"{out} {conflict}. Choose another --out.")

    def claim(self, out: Path | None, subject: str = "") -> Path:
        """`out`, or the first free default folder, with the record written into it."""
        self.check(out)
        stem = f"{self._command}-{file_stem(subject)}" if subject else self._command
        defaults = (DEFAULT_ROOT / name for name in numbered(stem))
        folder = out or next(folder for folder in defaults if not self._conflict(folder))
        record = {"version": _VERSION, "sources": self._sources, "settings": self._settings}
        write_text(folder / self._record_name, json.dumps(record, indent=1) + "\n")
        return folder

    def _conflict(self, folder: Path) -> str | None:
        if folder.is_file():
            return "is a file, not a folder"
        found = next((path for pattern in self._files for path in folder.glob(pattern)), None)
        if found is None:
            return None
        record = folder / self._record_name
        match read_json(record) if record.is_file() else None:
            case {"version": int(version)} if version > _VERSION:
                return "holds results of a newer pipeemb"
            case {"sources": list(sources), "settings": dict(old)}:
                if any(source not in self._sources for source in sources):
                    return "holds results of other runs"
                changed = [name for name in old | self._settings if old.get(name) != self._settings.get(name)]
                return f"holds results of different settings ({', '.join(changed)})" if changed else None
        return f"holds a {found.name} of another command"

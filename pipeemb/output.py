"""The one guard for output: one writer at a time, and no results replaced by those of other settings."""

import hashlib
import json
import re
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from pipeemb.errors import PipeembError
from pipeemb.files import PathLike, read_json, write_text
from pipeemb.progress import note

DEFAULT_ROOT = Path("pipeemb-out")
ELSEWHERE = "another --out (out= in Python)"
_VERSION = 1
_THREAD_LOCKS: dict[Path, threading.Lock] = {}


class Taken(PipeembError):
    """The place holds other results, or is being written to."""


def digest(value: object) -> str:
    return hashlib.blake2b(repr(value).encode(errors="surrogatepass"), digest_size=8).hexdigest()


def file_stem(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[:60]


def numbered(stem: str) -> Iterator[str]:
    return (stem if number == 1 else f"{stem}-{number}" for number in count(1))


@contextmanager
def locked(path: PathLike, *, wait: bool = False) -> Iterator[None]:
    """Be the only writer of a file, or of a folder that exists. Without `wait`, a second is refused."""
    place = Path(path)
    file = place / ".pipeemb.lock" if place.is_dir() else place.with_name(f".{place.name}.lock")
    with ExitStack() as stack:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_lock(file, wait))
        except (TimeoutError, BlockingIOError):
            raise Taken(
                f"Another pipeemb is writing to {place}. Wait for it, or choose {ELSEWHERE}."
            ) from None
        except OSError as error:
            raise PipeembError(f"{place}: cannot write ({error.strerror}). Choose another place.") from error
        yield


def _lock(file: Path, wait: bool) -> AbstractContextManager[object]:
    """Where `flock` is missing, as on many clusters, filelock fails, or a killed job stays its holder."""
    from filelock import FileLock

    if sys.platform == "win32" or _has_flock(file.parent):
        return FileLock(file, timeout=-1 if wait else 0)
    return _record_lock(file, wait)


def _has_flock(folder: Path) -> bool:
    import fcntl

    with tempfile.TemporaryFile(dir=folder) as probe:
        try:
            fcntl.flock(probe.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True


@contextmanager
def _record_lock(file: Path, wait: bool) -> Iterator[None]:
    """POSIX's own lock, which also ends with its holder. It belongs to a process, so threads need another."""
    import fcntl

    within = _THREAD_LOCKS.setdefault(file.resolve(), threading.Lock())
    if not within.acquire(wait):
        raise TimeoutError
    with ExitStack() as stack:
        stack.callback(within.release)
        stream = stack.enter_context(file.open("a"))
        try:
            fcntl.lockf(stream, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise TimeoutError from None
        except OSError:
            note(f"{file.parent} is on a file system without locks. Let one pipeemb write there at a time.")
        yield


def require_same(where: PathLike, what: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    """Refuse to add to `what`, made with the `old` settings, under other ones. Hashes are not shown."""

    def change(key: str) -> str:
        was, now = ("unset" if each.get(key) is None else str(each[key]) for each in (old, new))
        is_hash = re.fullmatch("[0-9a-f]{12,}", was) or re.fullmatch("[0-9a-f]{12,}", now)
        return f"another {key}" if is_hash else f"{key} {was}, not {now}"

    if keys := [key for key in {**new, **old} if old.get(key) != new.get(key)]:
        raise Taken(
            f"{where} holds {what} with different settings ({'; '.join(map(change, keys))}). "
            f"Repeat those settings, or choose {ELSEWHERE}."
        )


class Output:
    """A command's `files` (names or patterns) in a folder, and the record beside them of what made them.

    The record holds hashes only, as people share these folders. `sources` are the paths of runs: more of
    them may replace the results, since nothing is lost. A command that resumes checks its settings against
    a file of its own, and names that as its `ledger` instead.
    """

    def __init__(
        self,
        command: str,
        files: Iterable[str],
        settings: Mapping[str, Any] | None = None,
        sources: Iterable[str] = (),
        *,
        ledger: str | None = None,
    ) -> None:
        self._command, self._files, self._ledger = command, list(files), ledger
        self._record_name = f"{command}.settings.json"
        self._sources = sorted({digest(str(Path(source).resolve())) for source in sources})
        given = (settings or {}).items()
        self._settings = {name: digest(value) for name, value in given if value not in (None, ())}

    def check(self, out: PathLike | None) -> None:
        """Refuse a folder that is taken. Call it before long work that comes before `claim`."""
        if out is not None and (conflict := self._conflict(Path(out))):
            raise Taken(f"{out} {conflict}. Choose {ELSEWHERE}.")

    @contextmanager
    def claim(self, out: PathLike | None, subject: str = "", *, wait: bool = False) -> Iterator[Path]:
        """Hold `out`, or else the first free default folder, while the block writes the files."""
        stem = f"{self._command}-{file_stem(subject)}" if subject else self._command
        for folder in (DEFAULT_ROOT / name for name in numbered(stem)) if out is None else [Path(out)]:
            with ExitStack() as stack:
                try:
                    self._take(folder, stack, wait)
                except Taken:
                    if out is None:
                        continue
                    raise
                yield folder
                return

    def _take(self, folder: Path, stack: ExitStack, wait: bool) -> None:
        self.check(folder)
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise PipeembError(f"{folder}: cannot write ({error.strerror}). Choose another place.") from error
        stack.enter_context(locked(folder, wait=wait))
        self.check(folder)  # another writer may have finished in between
        if self._ledger is None:
            record = {"version": _VERSION, "sources": self._sources, "settings": self._settings}
            write_text(folder / self._record_name, json.dumps(record, indent=1) + "\n")

    def _conflict(self, folder: Path) -> str | None:
        if folder.is_file():
            return "is a file, not a folder"
        found = next((path for pattern in self._files for path in folder.glob(pattern)), None)
        if found is None or (self._ledger and any(folder.glob(self._ledger))):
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

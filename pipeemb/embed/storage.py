"""Arrays and JSON in one safetensors file, with a version and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from pipeemb.errors import PipeembError
from pipeemb.files import PathLike, atomic

Arrays = dict[str, np.ndarray]


def write_state(path: PathLike, kind: str, version: int, arrays: Arrays, meta: Mapping[str, Any]) -> None:
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    text = json.dumps(meta)
    # One entry, as safetensors writes several in no fixed order.
    header = {"kind": kind, "version": version, "checksum": _checksum(arrays, text), "meta": text}
    with atomic(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, {"pipeemb": json.dumps(header)}))


def read_state(path: PathLike, kind: str, version: int) -> tuple[Arrays, dict[str, Any]]:
    """Read a file of this kind, of this version or an earlier one."""
    if not Path(path).is_file():
        raise PipeembError(f"{path}: there is no such {kind} file. Check the path.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["pipeemb"])
            if header["kind"] != kind:
                raise PipeembError(f"{path}: this is an {header['kind']} file, not an {kind} file.")
            if header["version"] > version:
                raise PipeembError(f"{path}: a newer pipeemb wrote this {kind}. Upgrade pipeemb to open it.")
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
        if header["checksum"] != _checksum(arrays, header["meta"]):
            raise ValueError("the checksum differs")
        return arrays, json.loads(header["meta"])
    except OSError as error:
        raise PipeembError(f"{path}: cannot be read ({error}).") from error
    except (
        safetensors.SafetensorError,
        AttributeError,
        KeyError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise PipeembError(
            f"{path}: this is a damaged {kind}, or no {kind} at all. Make it again."
        ) from error


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """One model's arrays, to be stored among those of another. `under` finds them again."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {name[len(prefix) + 1 :]: array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def _checksum(arrays: Arrays, text: str) -> str:
    digest = hashlib.blake2b(text.encode(), digest_size=16)
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()

"""Nested frozen dataclasses to and from one ``.npz``: arrays as entries, all else as JSON. No pickles.

An entry is named by its path of fields, such as ``lattice.grid.rows``. A field that a file lacks takes its
default, so a format can gain fields with defaults and keep its version.
"""

from __future__ import annotations

import json
import zipfile
import zlib
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from ik_som_ros.errors import ModelError
from ik_som_ros.files import PathLike, atomic_write, check_file

FORMAT = "ik_som_ros model"
VERSION = 1
MAX_BYTES = 400_000_000


def write_archive(path: PathLike, value: Any) -> None:
    arrays: dict[str, Any] = {}
    header = {"format": FORMAT, "version": VERSION, "content": _flatten(value, "", arrays)}
    with atomic_write(path) as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def read_archive(path: PathLike, kind: type) -> Any:
    path = check_file(path, MAX_BYTES)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise ModelError(f"it unpacks to over the limit of {MAX_BYTES / 1e6:g} MB")
            header = json.loads(_array(archive, "header").tobytes())
            if header["format"] != FORMAT:
                raise ModelError(f"its format is {header['format']!r:.40}")
            if header["version"] != VERSION:
                raise ModelError(
                    f"its version is {header['version']!r:.20} and this release reads {VERSION}; upgrade"
                )
            return _restore(kind, header["content"], "", archive)
    except _DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise ModelError(f"{path}: not a usable model: {cause}") from error


_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError, SyntaxError),
    *(ValueError, TypeError, LookupError, AttributeError, OverflowError),
)


def _flatten(value: Any, name: str, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return "array"
    if is_dataclass(value):
        return {
            f.name: _flatten(getattr(value, f.name), f"{name}.{f.name}".lstrip("."), arrays)
            for f in fields(value)
        }
    if isinstance(value, tuple):
        return [_flatten(item, f"{name}.{index}", arrays) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {key: _flatten(item, f"{name}.{key}", arrays) for key, item in value.items()}
    return value.item() if isinstance(value, np.generic) else value


def _array(archive: zipfile.ZipFile, name: str) -> Any:
    with archive.open(f"{name}.npy") as entry:
        array = np.lib.format.read_array(entry, allow_pickle=False)
        if entry.read(1):  # reading to the end is also what makes zipfile check the CRC
            raise ModelError(f"{name} is longer than it says")
    if array.dtype.kind not in "biu" and array.dtype not in (np.float32, np.float64):
        raise ModelError(f"{name} does not hold ordinary numbers")
    return np.asarray(array, order="C")


def _restore(kind: Any, stored: Any, name: str, archive: zipfile.ZipFile) -> Any:
    if isinstance(kind, UnionType) or NoneType in get_args(kind):
        return None if stored is None else _restore(get_args(kind)[0], stored, name, archive)
    if is_dataclass(kind) and isinstance(kind, type):
        hints = get_type_hints(kind)
        return kind(
            **{k: _restore(hints[k], v, f"{name}.{k}".lstrip("."), archive) for k, v in stored.items()}
        )
    if get_origin(kind) is tuple:
        return tuple(
            _restore(get_args(kind)[0], item, f"{name}.{i}", archive) for i, item in enumerate(stored)
        )
    if isinstance(stored, dict):
        return {
            key: _restore(get_args(kind)[1], item, f"{name}.{key}", archive) for key, item in stored.items()
        }
    if kind in (str, int, float, bool):
        if not isinstance(stored, (int, float) if kind is float else kind):
            raise ModelError(f"{name} is not of type {kind.__name__}")
        return kind(stored)
    return _array(archive, name)

"""Finding, reading and atomically writing files."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from ik_som_ros.errors import InputError

PathLike = str | os.PathLike[str]
MAX_YAML_BYTES = 1_000_000


def shipped(relative: str) -> Path:
    """Locate a file that comes with the package, such as ``config/arm.urdf``, in a checkout or an install."""
    package = Path(__file__).resolve().parent
    for root in (package.parent, *(prefix / "share" / "ik_som_ros" for prefix in package.parents)):
        if (root / relative).exists():
            return root / relative
    raise InputError(f"this installation of ik_som_ros lacks {relative}; install it again")


def cache_folder() -> Path:
    """The user's folder for what can be rebuilt: compiled kernels and the shipped arm's model."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ik_som_ros"


def check_file(path: PathLike, max_bytes: int) -> Path:
    """Refuse, before it is read, a file that is absent, empty or too large."""
    path = Path(path).expanduser()
    try:
        if not path.is_file():
            raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
        size = path.stat().st_size
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if size == 0:
        raise InputError(f"{path}: the file is empty")
    if size > max_bytes:
        raise InputError(f"{path}: {size / 1e6:.1f} MB is over the limit of {max_bytes / 1e6:g} MB")
    return path


def read_text(path: PathLike, max_bytes: int) -> str:
    """Read a UTF-8 file, with or without a byte-order mark."""
    try:
        return check_file(path, max_bytes).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8, which in Excel is 'CSV UTF-8'"
        ) from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def read_yaml(path: PathLike) -> dict[str, Any]:
    """Read a YAML file whose top level is a mapping. A key given twice is refused, not overwritten."""
    import yaml

    sizes: dict[Any, int] = {}

    class Loader(yaml.SafeLoader):
        def compose_node(self, parent: Any, index: Any) -> Any:
            node = super().compose_node(parent, index)
            sizes[parent] = sizes.get(parent, 1) + sizes.get(node, 1)
            if sizes[parent] > MAX_YAML_BYTES:
                raise ValueError("its aliases expand past the limit of size")
            return node

        def compose_mapping_node(self, anchor: Any) -> Any:
            node, seen = super().compose_mapping_node(anchor), set()
            for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
                if key.value in seen:
                    raise ValueError(f"line {key.start_mark.line + 1} gives {key.value} a second time")
                seen.add(key.value)
            return node

    text = read_text(path, MAX_YAML_BYTES)
    try:
        content = yaml.load(text, Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected 'key: value' lines at the top level")
    return content


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None]) -> None:
    """Refuse, before any work is done, an output that cannot be written or that would replace an input."""
    taken = [_resolved(path) for path in inputs if path]
    for path in (writable(output) for output in outputs if output is not None):
        if path in taken:
            raise InputError(f"{path} is named twice; give each output a file of its own")
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"cannot write {path}: its folder is read-only")
        taken.append(path)


def writable(path: PathLike) -> Path:
    """The real path of an output, if it is a regular file or a new name in an existing folder."""
    path = _resolved(path)
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"cannot write {path}: not a regular file")
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    return path


def _resolved(path: PathLike) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a binary file that replaces ``path`` only once it is whole and on disk."""
    path = writable(path)
    partial = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with suppress(OSError):
            partial.unlink()

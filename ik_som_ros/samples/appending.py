"""A pairs file that grows one pair at a time, and survives a kill, a power cut or a full disk."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Sequence
from contextlib import suppress

from ik_som_ros.errors import InputError
from ik_som_ros.files import PathLike, read_text, writable
from ik_som_ros.samples.pairs import Pair, check_joint_names
from ik_som_ros.samples.reading import samples_in, without_cut_row
from ik_som_ros.samples.writing import VERSION_COLUMN, header_of, row_of
from ik_som_ros.tables import format_rows
from ik_som_ros.tables.reading import MAX_BYTES, parse_table


class PairsFile:
    """Opens or creates the file, and holds it against other writers until ``close``.

    ``postures`` are the joints of every pair on disk. ``last`` is the newest pair, or None.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = writable(path)
        self.postures: list[Sequence[float]] = []
        self.last: Pair | None = None
        try:
            self._file = self.path.open("a+b", buffering=0)
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}") from error
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._resume()
        except (OSError, InputError) as error:
            self._file.close()
            if isinstance(error, InputError):
                raise
            cause = (
                "another collector is writing it" if isinstance(error, BlockingIOError) else error.strerror
            )
            raise InputError(f"cannot write {self.path}: {cause}") from error

    def __len__(self) -> int:
        return len(self.postures)

    def _resume(self) -> None:
        if self._size() == 0:
            folder = os.open(self.path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)  # Or a power cut could take the file's name, and its pairs with it.
            finally:
                os.close(folder)
            return
        text = read_text(self.path, MAX_BYTES)
        whole = without_cut_row(text)
        header, _, body = whole.partition("\n")
        foreign = InputError(
            f"{self.path} is not as the collector wrote it, so it is left alone; name a new file"
        )
        if not header.endswith(f",{VERSION_COLUMN}"):
            raise foreign
        if not body.strip():
            self._file.truncate(0)
            return
        samples = samples_in(parse_table(whole, str(self.path), "xyz"))
        if format_rows([header_of(samples.joint_names, samples.prismatic)]) != f"{header}\n":
            raise foreign
        self.postures, (self.last,) = samples.joints.tolist(), samples.subset([-1])
        self._file.truncate(self._size() - len(text[len(whole) :].encode()))
        if not whole.endswith("\n"):
            self._file.write(b"\n")

    def check_fits(self, joint_names: Sequence[str], calibration: str) -> None:
        """Refuse pairs that must not share a file with those in it."""
        check_joint_names(tuple(joint_names))
        if self.last and set(joint_names) != set(self.last.joint_names):
            raise InputError(
                f"{self.path} holds the joints {', '.join(self.last.joint_names)}, "
                f"not {', '.join(joint_names)}; record into a new file"
            )
        if self.last and calibration != self.last.calibration:
            raise InputError(
                f"{self.path} holds pairs from the servo calibration {self.last.calibration!r}, "
                f"but {calibration!r} is in force; record into a new file"
            )

    def append(self, pair: Pair) -> None:
        """Return once the pair is on disk. On failure, raise InputError and leave the file as it was."""
        self.check_fits(pair.joint_names, pair.calibration)
        if self.last and (pair.joint_names, pair.frame) != (self.last.joint_names, self.last.frame):
            raise InputError(
                f"{self.path} holds pairs in another frame or joint order; record into a new file"
            )
        header = [] if self.last else [header_of(pair.joint_names)]
        data, size = format_rows([*header, row_of(pair)]).encode(), self._size()
        if size + len(data) > MAX_BYTES:
            raise InputError(f"{self.path} has reached the limit of {MAX_BYTES / 1e6:g} MB")
        if not self._still_named():
            raise InputError(f"{self.path} was moved, deleted or replaced; start the collector again")
        try:
            while data:
                data = data[self._file.write(data) :]
            os.fsync(self._file.fileno())
        except OSError as error:
            with suppress(OSError):
                self._file.truncate(size)
            raise InputError(f"cannot write {self.path}: {error.strerror}") from error
        self.postures.append(pair.joints)
        self.last = pair

    def close(self) -> None:
        """Let go of the file, and remove it if it is empty."""
        if not self._file.closed and self._size() == 0 and self._still_named():
            self.path.unlink()
        self._file.close()

    def _size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def _still_named(self) -> bool:
        return self.path.exists() and os.path.samestat(self.path.stat(), os.fstat(self._file.fileno()))

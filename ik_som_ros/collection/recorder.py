"""Live recording: a pairer that appends to a pairs file."""

from __future__ import annotations

import threading
from collections.abc import Sequence

from ik_som_ros.collection.pairing import Pairer
from ik_som_ros.collection.settings import PairingSettings
from ik_som_ros.errors import InputError
from ik_som_ros.files import PathLike
from ik_som_ros.samples import Pair
from ik_som_ros.samples.appending import PairsFile
from ik_som_ros.samples.pairs import check_joint_names


class Recorder:
    """Carries on an existing file with its joints and frame. Hold ``lock`` to use it from two threads.

    ``failure`` says why the latest pair could not be written, and is "" if it was.
    """

    def __init__(self, path: PathLike, settings: PairingSettings, joint_names: Sequence[str] = ()) -> None:
        if joint_names:
            check_joint_names(tuple(joint_names))
        self.file = PairsFile(path)
        last = self.file.last
        if last and joint_names:
            self.file.check_fits(joint_names, last.calibration)
        names, frame = (last.joint_names, last.frame) if last else (joint_names, None)
        self.pairer = Pairer(self._keep, settings, names, frame)
        self.lock = threading.RLock()
        self.failure = ""

    def expect_move(self) -> None:
        """Leave the present rest unrecorded, so that the next pair is from where the arm is sent."""
        if rest := self.pairer.joints.rest:
            rest.decided = True

    def close(self) -> None:
        """Decide on the present rest, and let go of the file."""
        with self.lock:
            self.pairer.decide()
            self.pairer.paused = True
            self.file.close()

    def _keep(self, pair: Pair) -> bool:
        try:
            self.file.append(pair)
        except InputError as error:
            self.failure = str(error)
            return False
        self.failure = ""
        self.pairer.joints.fix_names(pair.joint_names)
        return True

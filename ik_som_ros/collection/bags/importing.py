"""Turning a bag into a pairs file, in memory that does not grow with the bag."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from ik_som_ros.collection import tally as why
from ik_som_ros.collection.bags.bag import Bag, open_bag
from ik_som_ros.collection.bags.decoding import JOINT_STATE, Decoder
from ik_som_ros.collection.bags.sources import (
    DRIVER_STATUS,
    POINT,
    POSE,
    TF,
    Sources,
    complete,
    status_topic,
    tf_frames,
    topics_of,
)
from ik_som_ros.collection.bags.transforms import FrameTracker
from ik_som_ros.collection.clocks import seconds
from ik_som_ros.collection.pairing import Pairer
from ik_som_ros.collection.settings import PairingSettings
from ik_som_ros.errors import InputError
from ik_som_ros.files import PathLike, writable
from ik_som_ros.samples import Pair
from ik_som_ros.samples.pairs import check_joint_names
from ik_som_ros.samples.writing import header_of, row_of
from ik_som_ros.tables import write_table

PROGRESS_MESSAGES = 10_000

#: Takes the number of messages read so far, and the number to read.
Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Imported:
    """What was read, what came of it, and what the bag had lost."""

    sources: Sources
    tally: why.Tally
    losses: list[str]


class _LateJoint(Exception):
    """A joint was first heard of after pairs had been made without it."""


def import_bag(
    path: PathLike,
    output: PathLike,
    sources: Sources | None = None,
    settings: PairingSettings | None = None,
    progress: Progress = lambda done, total: None,
) -> Imported:
    """Write a bag's pairs to ``output``. If there are none, raise InputError and leave it as it was."""
    with open_bag(path) as bag:
        own = [*bag.files, bag.files[0].with_name("metadata.yaml")]
        if writable(output) in {file.resolve() for file in own}:
            raise InputError(f"{output} is part of the bag; name another output")
        decoder = Decoder()
        reading = _Reading(bag, decoder, complete(bag, decoder, sources or Sources()), settings)
        try:
            reading.write(output, progress)
        except _LateJoint:
            every_joint = replace(reading.sources, joint_names=reading.pairer.joints.names)
            reading = _Reading(bag, decoder, every_joint, settings)
            reading.write(output, progress)
        return Imported(reading.sources, reading.pairer.tally, bag.losses)


class _Reading:
    """One pass through a bag."""

    def __init__(
        self, bag: Bag, decoder: Decoder, sources: Sources, settings: PairingSettings | None
    ) -> None:
        self._bag, self._decoder, self.sources = bag, decoder, sources
        self._made: list[Pair] = []
        self._calibration: str | None = None
        self.pairer = Pairer(self._keep, settings, sources.joint_names)
        self._frames = FrameTracker(sources.fingertip_frame, sources.sensor_frame)
        fingertip = topics_of(bag, TF) if sources.fingertip_frame else [sources.fingertip_topic]
        self._kinds = {topic: bag.topics[topic].type for topic in (*sources.joint_topics, *fingertip)}
        if status := status_topic(bag, sources):
            if decoder.learn(bag.topics[status]):
                self._kinds[status] = DRIVER_STATUS
            else:
                self.pairer.tally.note(
                    "status", f"the bag does not define {status}, so the calibration is unknown"
                )

    def write(self, output: PathLike, progress: Progress) -> None:
        pairs = self._pairs(progress)
        first = next(pairs, None)
        if first is None:
            raise InputError(
                "; ".join([f"{self._bag.path} gave no pairs: {self._why_none()}", *self._bag.losses])
            )
        write_table(
            output, header_of(first.joint_names), self._rows(first.joint_names, chain([first], pairs))
        )

    def _rows(self, names: tuple[str, ...], pairs: Iterator[Pair]) -> Iterator[list[object]]:
        yield from (row_of(pair) for pair in pairs if pair.joint_names == names)
        try:
            check_joint_names(self.pairer.joints.names)
        except InputError as error:
            raise InputError(f"{self._bag.path}: {error}; choose the arm's with --joints") from None
        if self.pairer.joints.names != names:
            raise _LateJoint

    def _pairs(self, progress: Progress) -> Iterator[Pair]:
        kinds, made = self._kinds, self._made
        decode, joint_state = self._decoder.decode, self._decoder.joint_state
        add_joints, add_reading = self.pairer.add_joints, self.pairer.readings.add
        total = sum(self._bag.topics[topic].count for topic in kinds)
        for count, (topic, received_ns, data) in enumerate(self._bag.messages(kinds)):
            kind, received = kinds[topic], received_ns * 1e-9
            message: Any = joint_state(data) if kind == JOINT_STATE else decode(data, kind)
            if message is None:
                self.pairer.tally.skipped[why.UNREADABLE] += 1
            elif kind == JOINT_STATE:
                add_joints(message[0], message[1], message[2], received)
            elif kind in (POINT, POSE):
                point, header = message.point if kind == POINT else message.pose.position, message.header
                add_reading(point.x, point.y, point.z, header.frame_id, seconds(header.stamp), received)
            else:
                self._add_other(topic, message, received)
            if made:
                yield from made
                made.clear()
            if not count % PROGRESS_MESSAGES:
                progress(count, total)
        self.pairer.decide()
        yield from made

    def _add_other(self, topic: str, message: Any, received: float) -> None:
        if self._kinds[topic] == DRIVER_STATUS:
            self.pairer.set_driver(message.state, message.measured, message.calibration)
        elif reading := self._frames.add(message, static=topic.endswith("_static")):
            x, y, z, frame, header = reading
            self.pairer.readings.add(x, y, z, frame, seconds(header.stamp), received)

    def _keep(self, pair: Pair) -> bool:
        if self._calibration not in (None, pair.calibration):
            self.pairer.tally.note(
                "calibration",
                "the servo calibration changed during the bag; each row names its own, "
                "and training takes the one that --calibration picks",
            )
        self._calibration = pair.calibration
        self._made.append(pair)
        return True

    def _why_none(self) -> str:
        pairer, sources = self.pairer, self.sources
        if sources.fingertip_frame and not pairer.readings.heard:
            frames = ", ".join(tf_frames(self._bag, self._decoder)[1][:40]) or "none"
            within = f" in {sources.sensor_frame!r}" if sources.sensor_frame else ""
            return (
                f"TF has no moving transform of {sources.fingertip_frame!r}{within}; the frames are {frames}"
            )
        if unheard := pairer.joints.unheard():
            reason = f"no position was reported for {', '.join(unheard)}"
        elif pairer.tally.rejected:
            hint = "; if the sensor is prompt, lower --max-lag" * (why.TOO_BRIEF in pairer.tally.rejected)
            reason = pairer.tally.summary() + hint
        else:
            reason = (
                f"the joints never stayed within {pairer.settings.joint_tolerance:g} rad for "
                f"{pairer.settings.still_time:g} s; pause at each pose"
            )
        return "; ".join([reason, *pairer.tally.remarks()])

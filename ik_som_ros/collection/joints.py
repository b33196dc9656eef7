"""Merging joint states by name, and noticing when the joints rest."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ik_som_ros.collection import tally as why
from ik_som_ros.collection.clocks import Timeline
from ik_som_ros.collection.settings import PairingSettings

MAX_HISTORY = 8192
MAX_LAYOUTS = 1000
MAX_NAMES = 200
MIN_REST_S = 0.1
# A joint that jumps away and straight back this often has two publishers.
FLICKER_S, FLICKER_TOLERANCES, FLICKERS, CONFLICT_MEMORY_S = 0.2, 3, 3, 2.5


@dataclass
class Rest:
    """A stretch of time in which no joint moved. ``history`` holds (time, joints)."""

    start: float
    history: list[tuple[float, tuple[float, ...]]] = field(default_factory=list)
    approach: tuple[int, ...] = ()
    decided: bool = False

    @property
    def end(self) -> float:
        """When the joints were last known to be here."""
        return self.history[-1][0] if self.history else self.start


@dataclass(eq=False)
class _Publisher:
    """Messages do not name their publisher, so one set of joint names stands for one."""

    label: str
    joints: frozenset[int]
    heard: float = -math.inf


class JointWatch:
    """Follows the joints, and calls ``on_leave`` with a rest just before it ends.

    Without ``names`` it takes on every joint that it hears of, until ``fix_names`` is called.
    """

    def __init__(
        self,
        names: Sequence[str],
        settings: PairingSettings,
        tally: why.Tally,
        timeline: Timeline,
        on_leave: Callable[[Rest], None],
    ) -> None:
        self._settings, self._tally, self._timeline, self._on_leave = settings, tally, timeline, on_leave
        self._open = not names
        self._orders: dict[frozenset[str], tuple[str, ...]] = {}
        self._shuffled = False
        self.rest: Rest | None = None
        self.now = self.heard_since = -math.inf
        self._adopt(tuple(names))

    def _adopt(self, names: tuple[str, ...]) -> None:
        self.names = names
        self.values = [math.nan] * len(names)
        self.rest = None
        self._anchors = [math.nan] * len(names)
        self._left = [(math.nan, -math.inf)] * len(names)
        self._approach = [0] * len(names)
        self._flickers, self._flickered = 0, -math.inf
        self._publishers: dict[frozenset[int], _Publisher] = {}
        self._layouts: dict[tuple[str, ...], tuple[_Publisher, list[tuple[int, int]]]] = {}
        self._leader: _Publisher | None = None

    def fix_names(self, names: Sequence[str]) -> None:
        """Follow these joints, in this order, from now on."""
        self._open = False
        if tuple(names) != self.names:
            self._adopt(tuple(names))

    def add(self, names: Sequence[str], positions: Sequence[float], stamp: float, received: float) -> None:
        """Take one joint state."""
        publisher, slots = self._layouts.get(key := tuple(names)) or self._new_layout(key)
        if not slots:
            return
        if len(positions) != len(key) or not (math.isfinite(sum(positions)) or _finite(positions, slots)):
            self._tally.skipped[why.INVALID_JOINTS] += 1
            return
        time = self._time(publisher, stamp, received)
        values, anchors, tolerance = self.values, self._anchors, self._settings.joint_tolerance
        for joint, slot in slots:
            value = values[joint] = positions[slot]
            if not -tolerance <= value - anchors[joint] <= tolerance:
                self._move(joint, value, time)
        publisher.heard = self.now = time
        if self.rest is None:
            self.rest = Rest(time)
            return
        history = self.rest.history
        if not history:
            self.rest.approach = tuple(self._approach)
        history.append((time, tuple(values)))
        if len(history) > MAX_HISTORY:
            del history[: MAX_HISTORY // 2]

    def end_rest(self) -> None:
        """End the present rest, if there is one."""
        rest, self.rest = self.rest, None
        if rest and rest.end - rest.start >= MIN_REST_S:
            self._on_leave(rest)

    def known_until(self) -> float:
        """The time of the oldest among the joints' latest reports."""
        return min(self._last_reports(), default=-math.inf)

    def unheard(self) -> list[str]:
        """The joints that have never been reported."""
        return [
            name for name, time in zip(self.names, self._last_reports(), strict=True) if time == -math.inf
        ]

    def in_conflict(self) -> bool:
        """Whether two publishers have lately disagreed."""
        return self._flickers >= FLICKERS and self.now - self._flickered < CONFLICT_MEMORY_S

    def _last_reports(self) -> list[float]:
        reports = [-math.inf] * len(self.names)
        for publisher in sorted(self._publishers.values(), key=lambda publisher: publisher.heard):
            for joint in publisher.joints:
                reports[joint] = publisher.heard
        return reports

    def _time(self, publisher: _Publisher, stamp: float, received: float) -> float:
        if self._leader is None:
            self._leader = publisher
        if publisher is self._leader:
            time = self._timeline.lead(stamp, received)
        else:
            time = self._timeline.follow(publisher.label, stamp, received)
        if abs(time - publisher.heard) > self._settings.max_joint_age:
            # A silence, or a bag that starts again: what the joints did meanwhile is unknown.
            self.end_rest()
            self.heard_since = time
            for joint in publisher.joints:
                self._approach[joint], self._anchors[joint] = 0, math.nan
            for other in self._publishers.values():
                if other.heard > time + self._settings.max_joint_age:
                    other.heard = -math.inf
        return time

    def _move(self, joint: int, value: float, time: float) -> None:
        if self.rest is not None:
            self.end_rest()
        anchor, tolerance = self._anchors[joint], self._settings.joint_tolerance
        before, left_at = self._left[joint]
        returned = -tolerance <= value - before <= tolerance and time - left_at < FLICKER_S
        if returned and abs(value - anchor) > FLICKER_TOLERANCES * tolerance:
            self._flicker(joint, value, anchor, time)
        self._approach[joint] = (value > anchor) - (value < anchor)
        self._anchors[joint], self._left[joint] = value, (anchor, time)

    def _flicker(self, joint: int, value: float, other: float, time: float) -> None:
        self._flickers = self._flickers + 1 if time - self._flickered < CONFLICT_MEMORY_S else 1
        self._flickered = time
        if self._flickers >= FLICKERS:
            name = self.names[joint]
            self._tally.note(
                "conflict",
                f"conflict: joint {name!r} alternates between {value:.3f} and {other:.3f}, so two publishers "
                "give it different values; stop one (often joint_state_publisher)",
            )

    def _new_layout(self, names: tuple[str, ...]) -> tuple[_Publisher, list[tuple[int, int]]]:
        """Where each of our joints stands in messages that list these names."""
        if self._open and len(self.names) < MAX_NAMES and len(self._orders) < MAX_LAYOUTS:
            self._take_on(names)
        slots = [(joint, names.index(name)) for joint, name in enumerate(self.names) if name in names]
        if others := [name for name in names if name not in self.names]:
            self._tally.note("other joints", f"joints that are not recorded: {', '.join(others[:20])}")
        joints = frozenset(joint for joint, _ in slots)
        label = f"states of {', '.join(self.names[joint] for joint in sorted(joints))}"
        if len(self._layouts) >= MAX_LAYOUTS:
            self._layouts.clear()
        self._layouts[names] = self._publishers.setdefault(joints, _Publisher(label, joints)), slots
        return self._layouts[names]

    def _take_on(self, names: tuple[str, ...]) -> None:
        """Keep the publishers' own order. Where they have none, sort, so that chance decides nothing."""
        self._shuffled |= self._orders.setdefault(frozenset(names), names) != names
        groups = sorted(self._orders.values(), key=lambda group: [_natural(name) for name in group])
        merged = list(dict.fromkeys(name for group in groups for name in group))
        if self._shuffled:
            merged.sort(key=_natural)
            self._tally.note("order", "the order of the joints varies, so the columns are sorted by name")
        if tuple(merged) != self.names:
            self._adopt(tuple(merged))


def _finite(positions: Sequence[float], slots: list[tuple[int, int]]) -> bool:
    return all(math.isfinite(positions[slot]) for _, slot in slots)


def _natural(name: str) -> str:
    """A key that puts joint2 before joint10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), name)

"""Merging joint states by name, and noticing when the joints rest."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ik_som_ros.collection import tally as why
from ik_som_ros.collection.clocks import Timeline
from ik_som_ros.collection.settings import PairingSettings

MAX_HISTORY = 8192
MAX_LAYOUTS = 1000
MAX_NAMES = 200
MIN_REST_S = 0.1
# A joint that jumps away and straight back this often has two publishers.
FLICKER_S, FLICKER_TOLERANCES, FLICKERS, CONFLICT_MEMORY_S = 0.2, 3, 3, 2.5

#: For each of our joints in a message: its index among ours, and its index there.
Slots = list[tuple[int, int]]


@dataclass
class Rest:
    """A stretch of time in which no joint moved. ``history`` holds (time, joints)."""

    start: float
    history: list[tuple[float, tuple[float, ...]]]
    approach: tuple[int, ...]
    decided: bool = False

    @property
    def end(self) -> float:
        """When the joints were last known to be here."""
        return self.history[-1][0]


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
        self.names = tuple(names)
        self._start(self.names)

    def _adopt(self, names: tuple[str, ...]) -> None:
        """A mere change of order leaves the present rest alone: ``by_name`` applies it."""
        self.names = names
        if set(names) != set(self._followed):
            self._start(names)

    def by_name(self, values: Sequence[Any]) -> tuple[Any, ...]:
        """A rest's values in the order of ``names``."""
        return tuple(values[self._followed.index(name)] for name in self.names)

    def _start(self, names: tuple[str, ...]) -> None:
        self._followed = names
        self._values = [math.nan] * len(names)
        self._posture = tuple(self._values)
        self._stopped: float | None = None
        self._heard_names: Sequence[str] | None = None
        self._heard_positions: Sequence[float] | None = None
        self.rest = None
        self._anchors = [math.nan] * len(names)
        self._turned = [(math.nan, -math.inf)] * len(names)
        self._approach = [0] * len(names)
        self._flickers, self._flickered = 0, -math.inf
        self._publishers: dict[frozenset[int], _Publisher] = {}
        self._layouts: dict[tuple[str, ...], tuple[_Publisher, Slots]] = {}
        self._leader: _Publisher | None = None

    def fix_names(self, names: Sequence[str]) -> None:
        """Follow these joints, in this order, from now on."""
        self._open = False
        self._adopt(tuple(names))

    def add(self, names: Sequence[str], positions: Sequence[float], stamp: float, received: float) -> None:
        """Take one joint state. It runs for every message of a bag, so the common cases come first."""
        if names != self._heard_names:
            self._layout = self._layouts.get(tuple(names)) or self._new_layout(tuple(names))
            self._heard_names, self._heard_positions = names, None
        publisher, slots = self._layout
        changed = positions != self._heard_positions
        if changed and not self._usable(names, positions, slots):
            return
        if publisher is self._leader:
            time = self._timeline.lead(stamp, received)
        else:
            time = self._timeline.follow(publisher.label, stamp, received)
        if abs(time - publisher.heard) > self._settings.max_joint_age:
            self._begin_again(publisher, time)
            changed = True
        if changed:
            self._heard_positions = positions
            self._update(slots, positions, time)
        publisher.heard = self.now = time
        rest = self.rest
        if rest is not None:
            rest.history.append((time, self._posture))
            if len(rest.history) > MAX_HISTORY:
                del rest.history[: MAX_HISTORY // 2]
        elif self._stopped is None:
            self._stopped = time
        else:
            self.rest = Rest(self._stopped, [(time, self._posture)], tuple(self._approach))

    def _usable(self, names: Sequence[str], positions: Sequence[float], slots: Slots) -> bool:
        if len(positions) == len(names) and (math.isfinite(sum(positions)) or _finite(positions, slots)):
            return bool(slots)
        self._tally.skipped[why.INVALID_JOINTS] += bool(slots)
        return False

    def _update(self, slots: Slots, positions: Sequence[float], time: float) -> None:
        """A joint has moved once it is past the tolerance from its anchor, which then follows it."""
        values, anchors, tolerance = self._values, self._anchors, self._settings.joint_tolerance
        moved = False
        for joint, slot in slots:
            value = values[joint] = positions[slot]
            anchor = anchors[joint]
            if -tolerance <= value - anchor <= tolerance:
                continue
            if not moved:
                moved = True
                self.end_rest()
            direction = 1 if value > anchor else -1 if value < anchor else 0
            if direction != self._approach[joint]:
                self._turn(joint, direction, value, time)
            anchors[joint] = value
        self._posture = tuple(values)

    def end_rest(self) -> None:
        """End the present rest, if there is one."""
        rest, self.rest, self._stopped = self.rest, None, None
        if rest and rest.end - rest.start >= MIN_REST_S:
            self._on_leave(rest)

    def known_until(self) -> float:
        """The time of the oldest among the joints' latest reports."""
        return min(self._last_reports(), default=-math.inf)

    def unheard(self) -> list[str]:
        """The joints that have never been reported."""
        return [
            name for name, time in zip(self._followed, self._last_reports(), strict=True) if time == -math.inf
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

    def _begin_again(self, publisher: _Publisher, time: float) -> None:
        """After a silence, or when a bag starts again, what the joints did meanwhile is unknown."""
        self.end_rest()
        self.heard_since = time
        for joint in publisher.joints:
            self._approach[joint], self._anchors[joint] = 0, math.nan
        for other in self._publishers.values():
            if other.heard > time + self._settings.max_joint_age:
                other.heard = -math.inf

    def _turn(self, joint: int, direction: int, value: float, time: float) -> None:
        """Note a change of direction. A jump straight back to where the last turn began is a flicker."""
        anchor, tolerance = self._anchors[joint], self._settings.joint_tolerance
        before, left_at = self._turned[joint]
        returned = abs(value - before) <= tolerance and time - left_at < FLICKER_S
        if returned and abs(value - anchor) > FLICKER_TOLERANCES * tolerance:
            self._flicker(joint, value, anchor, time)
        self._approach[joint], self._turned[joint] = direction, (anchor, time)

    def _flicker(self, joint: int, value: float, other: float, time: float) -> None:
        self._flickers = self._flickers + 1 if time - self._flickered < CONFLICT_MEMORY_S else 1
        self._flickered = time
        if self._flickers >= FLICKERS:
            name = self._followed[joint]
            self._tally.note(
                "conflict",
                f"conflict: joint {name!r} alternates between {value:.3f} and {other:.3f}, so two publishers "
                "give it different values; stop one (often joint_state_publisher)",
            )

    def _new_layout(self, names: tuple[str, ...]) -> tuple[_Publisher, Slots]:
        """Where each of our joints stands in messages that list these names."""
        if self._open and len(self.names) < MAX_NAMES and len(self._orders) < MAX_LAYOUTS:
            self._take_on(names)
        slots = [(joint, names.index(name)) for joint, name in enumerate(self._followed) if name in names]
        if others := [name for name in names if name not in self.names]:
            self._tally.note("other joints", f"joints that are not recorded: {', '.join(others[:20])}")
        joints = frozenset(joint for joint, _ in slots)
        label = f"states of {', '.join(self._followed[joint] for joint in sorted(joints))}"
        if len(self._layouts) >= MAX_LAYOUTS:
            self._layouts.clear()
        publisher = self._publishers.setdefault(joints, _Publisher(label, joints))
        if slots and self._leader is None:
            self._leader = publisher
        self._layouts[names] = publisher, slots
        return self._layouts[names]

    def _take_on(self, names: tuple[str, ...]) -> None:
        """Keep the publishers' own order. Where they have none, sort, so that chance decides nothing."""
        self._shuffled |= self._orders.setdefault(frozenset(names), names) != names
        groups = sorted(self._orders.values(), key=lambda group: [natural_key(name) for name in group])
        merged = list(dict.fromkeys(name for group in groups for name in group))
        if self._shuffled:
            merged.sort(key=natural_key)
            self._tally.note("order", "the order of the joints varies, so the columns are sorted by name")
        self._adopt(tuple(merged))


def _finite(positions: Sequence[float], slots: Slots) -> bool:
    return all(math.isfinite(positions[slot]) for _, slot in slots)


def natural_key(name: str) -> str:
    """A key that puts joint2 before joint10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), name)

"""Putting messages from publishers with different clocks on one time line."""

from __future__ import annotations

from typing import Any

from ik_som_ros.collection.tally import Tally

# Old stamps may be honest latency. Stamps from the future can only be a clock that runs ahead.
MAX_BEHIND_S, MAX_AHEAD_S = 2.0, 0.25
# Slow enough that a burst of queued messages does not pass for another clock.
LEAD_SMOOTHING = 0.02
WALL_TIME_FROM_S = 1e9


def seconds(stamp: Any) -> float:
    """A header's stamp as a number."""
    return stamp.sec + stamp.nanosec * 1e-9


class Timeline:
    """The time line is the clock of the first publisher of joints, or receive time if it has no stamps."""

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._offset = 0.0
        self._stamp = 0.0
        self._leads: dict[str, float] = {}

    def lead(self, stamp: float, received: float) -> float:
        """The time of a message from the publisher whose clock the others are held to."""
        if not stamp:
            self._note_zero("joint states")
        elif stamp != self._stamp:
            self._stamp, self._offset = stamp, stamp - received
            return stamp
        return received + self._offset

    def follow(self, source: str, stamp: float, received: float) -> float:
        """The time of any other message: its stamp, unless that is from another clock."""
        arrival = received + self._offset
        if not stamp:
            self._note_zero(source)
            return arrival
        ahead = stamp - arrival
        lead = self._leads.get(source, ahead)
        lead = lead + LEAD_SMOOTHING * (ahead - lead) if abs(ahead - lead) < MAX_BEHIND_S else ahead
        self._leads[source] = lead
        if -MAX_BEHIND_S < lead < MAX_AHEAD_S:
            return stamp
        if self._stamp and f"clock of {source}" not in self._tally.notes:
            self._tally.note(f"clock of {source}", _mismatch(source, stamp, arrival))
        return arrival

    def latency(self, source: str) -> float:
        """How long after their stamps a source's messages arrive, if those stamps are in use."""
        lead = self._leads.get(source, 0.0)
        return -lead if -MAX_BEHIND_S < lead < 0 else 0.0

    def _note_zero(self, source: str) -> None:
        self._tally.note(source, f"the header stamps of the {source} are zero, so receive times are used")


def _mismatch(source: str, stamp: float, joint_time: float) -> str:
    kinds = ["wall time" if time > WALL_TIME_FROM_S else "sim time" for time in (stamp, joint_time)]
    if kinds[0] == kinds[1]:
        how = f"are stamped {stamp - joint_time:+.1f} s from the joint states"
    else:
        how = f"are stamped in {kinds[0]} and the joint states in {kinds[1]}"
    return f"clock mismatch: the {source} {how}, so they are matched by receive time"

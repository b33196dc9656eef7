"""What was kept, what was not, and why."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

MAX_NOTES = 50

# Why a pose was rejected.
NO_FINGERTIP = "the fingertip was not seen"
FEW_READINGS = "too few fingertip readings"
UNSETTLED = "the fingertip did not settle"
TOO_BRIEF = "the rest was too brief to rule out sensor lag"
FROZEN = "the sensor kept repeating an old position"
NOT_FOLLOWING = "the joints moved but the fingertip did not"
STALE_JOINTS = "a joint was not being reported"
CONFLICT = "publishers disagreed about a joint"
NOT_DRIVEN = "the driver was at fault or disconnected"
OBSTACLE = "an obstacle was in the way"
NOT_WRITTEN = "the file did not take the pair"

# Why a message was skipped.
INVALID_READING = "fingertip readings that were NaN, infinite or all zero"
WILD_READING = "wild fingertip readings"
REPEATED_READING = "fingertip readings with a repeated stamp"
OTHER_FRAME = "fingertip readings in another frame"
INVALID_JOINTS = "joint states with missing or NaN positions"
UNREADABLE = "messages that could not be decoded"


@dataclass
class Tally:
    """``rejected`` counts poses and ``skipped`` messages, by reason. ``notes`` has one sentence a subject."""

    kept: int = 0
    rejected: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    notes: dict[str, str] = field(default_factory=dict)

    def note(self, subject: str, sentence: str) -> None:
        """Keep the first thing said about a subject."""
        if len(self.notes) < MAX_NOTES:
            self.notes.setdefault(subject, sentence)

    def summary(self) -> str:
        """The counts of poses, in one line."""
        reasons = "; ".join(f"{count}: {reason}" for reason, count in self.rejected.most_common())
        return f"kept {self.kept}, rejected {self.rejected.total()}" + (f" ({reasons})" if reasons else "")

    def remarks(self) -> list[str]:
        """The skipped messages and the notes, a sentence each."""
        skipped = [f"skipped {what}: {count}" for what, count in self.skipped.most_common() if count]
        return [*skipped, *self.notes.values()]

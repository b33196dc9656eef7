"""Calibrating one joint, key by key. It knows nothing of terminals or files."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ik_som_ros.errors import IkSomError, InputError
from ik_som_ros.hardware.jogger import Jogger
from ik_som_ros.hardware.link import Unplugged
from ik_som_ros.hardware.servos import Servo

KEYS = """\
  e            energise the servo             space   make EVERY servo limp
  left, right  jog by 5 (or a, d)             k       type the angle that the joint is at
  down, up     jog by 25 (or A, D)            x       forget the last angle
  l, u         mark the lower, upper limit    p       mark park
  s            save, and go to the next       q       quit"""
JOGS = {"a": -5, "d": 5, "A": -25, "D": 25, "left": -5, "right": 5, "down": -25, "up": 25}
MARKS = {"l": "lower limit", "u": "upper limit", "p": "park"}
NARROWEST_SPAN = 10.0  # degrees between known angles: any less, and a small misreading spoils the gain


class Calibrator:
    """``save`` gets the finished servo, and may refuse it with InputError. ``say`` gets each message."""

    def __init__(
        self,
        name: str,
        channel: int,
        jogger: Jogger,
        save: Callable[[Servo], None],
        say: Callable[[str], None],
    ) -> None:
        self._name, self._channel, self._jogger, self._save, self._say = name, channel, jogger, save, say
        self.saved = False
        self._known: dict[float, int] = {}  # degrees to pulse
        self._marks: dict[str, int] = {}
        self._typed: str | None = None

    def prompt(self) -> str:
        jogger = self._jogger
        if self._typed is not None:
            return f"{self._name} at {jogger.position}: angle in degrees, then Enter: {self._typed}"
        if jogger.driving:
            return f"{self._name} at {jogger.position}; {self._lacking() or 'press s to save'}"
        if jogger.known:
            return f"{self._name} at {jogger.position}; e takes it over from there"
        return f"{self._name} is limp; e makes it JUMP to {jogger.position}"

    def tick(self) -> None:
        with self._reporting():
            self._jogger.tick()

    def press(self, key: str) -> None:
        with self._reporting():
            if key == " " and not self._typed:  # In "45 deg" it is text, and must not drop the arm.
                self._typed = None
                self._jogger.limp()
                self._say("every servo is limp")
            elif self._typed is not None:
                self._type(self._typed, key)
            else:
                self._command(key)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Unplugged:
            raise
        except IkSomError as error:
            self._say(str(error))

    def _command(self, key: str) -> None:
        if key in JOGS:
            self._jogger.nudge(JOGS[key])
        elif key in MARKS:
            self._marks[key] = self._here()
            self._say(f"{MARKS[key]} at {self._marks[key]}")
        elif key == "e":
            self._jogger.energise()
        elif key == "k":
            self._here()
            self._typed = ""
        elif key == "x" and self._known:
            self._say(f"forgot {self._known.popitem()[0]:g}°")
        elif key == "s":
            self._save(self._servo())
            self.saved = True

    def _type(self, typed: str, key: str) -> None:
        if key == "enter":
            self._typed = None
            self._note_angle(typed)
        elif key == "backspace":
            self._typed = typed[:-1]
        elif key == "escape":
            self._typed = None
        elif len(key) == 1:
            self._typed = (typed + key)[:16]

    def _note_angle(self, typed: str) -> None:
        try:
            degrees = round(float(re.sub(r"(?i)(°|deg(rees?)?)\s*$", "", typed).replace(",", ".")), 2)
        except ValueError:
            degrees = math.nan
        if not abs(degrees) <= 720:
            raise InputError(f"{typed!r} is not an angle in degrees; press k to try again")
        here = self._here()
        self._known = {d: pulse for d, pulse in self._known.items() if d != degrees and pulse != here}
        self._known[degrees] = here
        self._say(f"{degrees:g}° at {here}")

    def _here(self) -> int:
        if not self._jogger.known:
            raise InputError("a limp servo cannot say where it is; press e first")
        if not self._jogger.settled:
            raise InputError("it is still moving; press that again")
        return self._jogger.position

    def _lacking(self) -> str:
        keys = ["k"] * (2 - len(self._known)) + [key for key in MARKS if key not in self._marks]
        return f"still to mark: {', '.join(keys)}" if keys else ""

    def _servo(self) -> Servo:
        if lacking := self._lacking():
            raise InputError(lacking)
        if self._jogger.wrapped:
            raise InputError(
                "this joint's travel crosses the encoder's seam between 4095 and 0. Quit, and refit the "
                "horn so that the middle of the travel reads about 2048."
            )
        if max(self._known) - min(self._known) < NARROWEST_SPAN:
            raise InputError(f"the known angles must span {NARROWEST_SPAN:g}° or more; add one further away")
        degrees, pulses = zip(*sorted(self._known.items()), strict=True)
        unlimited = Servo(
            self._name, self._channel, tuple(map(math.radians, degrees)), pulses, -math.inf, math.inf, 0
        )
        lower, upper = sorted(unlimited.angle(self._marks[key]) for key in "lu")
        return replace(unlimited, lower=lower, upper=upper, park=unlimited.angle(self._marks["p"]))

"""Random commands and faults against the driver, on real protocol bytes, watching the board's pulses."""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import yaml

from benchmarks.figures import Figure
from ik_som_ros.errors import IkSomError
from ik_som_ros.files import shipped
from ik_som_ros.hardware.commands import Trajectory
from ik_som_ros.hardware.connection import greet
from ik_som_ros.hardware.driver import Driver, State
from ik_som_ros.hardware.servo_map import read_servo_map
from ik_som_ros.simulation.direct_wire import DirectWire
from ik_som_ros.simulation.rig import board_for

MAPS = ("servos.yaml", "servos_maestro.yaml", "servos_ssc32.yaml", "servos_so101.yaml")
BAD_ANGLES = (math.nan, math.inf, -math.inf, 90.0, -4.0, 1e300)


class Watch:
    """Judges the pulses by the YAML's own numbers, not the driver's conversions. One count is rounding."""

    def __init__(self, path: str, tally: Counter[str]) -> None:
        self.tally, self.bounds, self.last = tally, {}, {}
        for joint in yaml.safe_load(shipped(path).read_text())["joints"].values():
            (a0, p0), (a1, p1) = (tuple(point.values()) for point in joint["known_angles"])
            gain = (p1 - p0) / (a1 - a0)
            ends = sorted(p0 + gain * (joint[key] - a0) for key in ("lower_deg", "upper_deg"))
            self.bounds[joint["channel"]] = (
                ends[0] - 0.5,
                ends[1] + 0.5,
                abs(gain) * joint["max_speed_deg_s"],
            )

    def see(self, pulses: dict[int, float], now: float, period: float, may_move: bool) -> None:
        for channel, pulse in pulses.items():
            before, then = self.last.get(channel, (None, 0.0))
            if pulse == before:
                continue
            low, high, cap = self.bounds[channel]
            self.tally["pulse changes"] += 1
            self.tally["outside the limits"] += not low <= pulse <= high
            self.tally["unasked"] += not may_move
            # A long stall earns no long step.
            allowed = cap * min(now - then, 1.5 * period) + 1.001
            self.tally["above the speed cap"] += before is not None and abs(pulse - before) > allowed
            self.last[channel] = pulse, now
        if len(pulses) < len(self.last):
            self.last = {channel: self.last[channel] for channel in pulses}


class Soak:
    def __init__(self, name: str, seed: int) -> None:
        self.random, self.tally = random.Random(seed), Counter[str]()
        self.map = servo_map = read_servo_map(shipped(f"config/{name}"))
        self.wire = DirectWire(board_for(servo_map), servo_map.baud)
        self.driver = Driver(servo_map, lambda: greet(self.wire, servo_map.controller, servo_map.channels))
        self.watch, self.enabling = Watch(f"config/{name}", self.tally), False
        self.wire.after_write = self._see

    def run(self, count: int) -> Counter[str]:
        for _ in range(count):
            roll = self.random.random()
            try:
                if self.driver.status.state != State.ENABLED and roll < 0.5:
                    self._enable()
                elif roll < 0.97:
                    self.driver.move(self._trajectory())
                    self.tally["accepted"] += 1
                else:
                    self._upset()
            except IkSomError:
                self.tally["refused"] += 1
            for _ in range(60 if self.random.random() < 0.005 else self.random.getrandbits(1)):
                self._tick()
        return self.tally

    def _tick(self) -> None:
        self.wire.time += self.driver.period * (
            30 if self.random.random() < 0.002 else self.random.uniform(0.8, 1.2)
        )
        before = self.driver.status.state
        self.driver.tick(self.wire.time)
        self.tally["faults"] += before == State.ENABLED and self.driver.status.state == State.FAULT

    def _see(self, data: bytes) -> None:
        board = self.wire.board
        targets = getattr(board, "targets", board.pulses)  # A board that ramps is judged by where it is sent.
        may_move = self.enabling or self.driver.status.state == State.ENABLED
        self.watch.see(targets, self.wire.time, self.driver.period, may_move)
        board.sense(board.pulses)

    def _enable(self) -> None:
        self.wire.plugged_in, self.enabling = True, True
        self.wire.time += 0.5
        try:
            self.driver.enable(at_park=self.random.random() < 0.8)
        finally:
            self.enabling = False

    def _trajectory(self) -> Trajectory:
        rng = self.random
        servos = rng.sample(self.map.servos, rng.randint(1, len(self.map.servos)))
        count = rng.randint(2, 6) if rng.random() < 0.02 else 1
        # Mostly to the upper limits for a while, then to the lower, so that the arm reaches them at speed.
        upwards = self.tally["accepted"] // 300 % 2
        points = [
            [
                (s.upper if upwards else s.lower) if rng.random() < 0.8 else rng.uniform(s.lower, s.upper)
                for s in servos
            ]
            for _ in range(count)
        ]
        names, times = (
            [servo.name for servo in servos],
            sorted(rng.choice((0, 0, 0, rng.random())) for _ in points),
        )
        flaw = rng.random()
        if flaw < 0.1:
            points[-1][0] = rng.choice(BAD_ANGLES)
        elif flaw < 0.12:
            names[0] = "tail"
        elif flaw < 0.14:
            times[-1] = rng.choice((-1.0, math.nan, 1e9))
        return Trajectory(names, points, times)

    def _upset(self) -> None:
        wire, kind = self.wire, self.map.controller
        event = self.random.choice(("stop", "cancel", "limp", "reset", "unplug", "silence", *["noise"] * 12))
        if event == "reset":
            wire.board.reset(wire.time)
            self.watch.last.clear()
        elif event == "unplug":
            wire.plugged_in = False
        elif event == "silence":
            wire.reply_damage.extend([lambda data: b""] * 8)
        elif event != "noise":
            with suppress(IkSomError):
                getattr(self.driver, event)()
        elif self.random.random() < 0.5 or kind == "ssc32":  # An SSC-32 cannot tell a damaged request.
            wire.reply_damage.append(self._spoil)
        else:  # USB delivers a Maestro's requests whole or not at all.
            wire.request_damage.append((lambda data: b"") if kind == "maestro" else self._spoil)

    def _spoil(self, data: bytes) -> bytes:
        at = self.random.randrange(len(data))
        flipped = bytes([data[at] ^ 1 << self.random.randrange(8)])
        return data[:at] + self.random.choice((b"", flipped, self.random.randbytes(3))) + data[at + 1 :]


def run(quick: bool) -> Iterator[Figure]:
    count = 2_500 if quick else 25_000
    for name in MAPS:
        soak = Soak(name, seed=1)
        tally, label = soak.run(count), f"{soak.map.controller}, {count:,} commands and faults"
        yield Figure(f"{label}: pulse changes", tally["pulse changes"])
        for wrong in ("outside the limits", "above the speed cap", "unasked"):
            yield Figure(f"{label}: pulses {wrong}", tally[wrong], at_most=0)

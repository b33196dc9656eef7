"""A driver with a simulated board: on a clock of its own (Bench), or in real time on a port (running)."""

import math
import time
from contextlib import contextmanager

from ik_som_ros.files import shipped
from ik_som_ros.hardware.commands import Trajectory
from ik_som_ros.hardware.connection import Connector, greet
from ik_som_ros.hardware.driver import Driver, State
from ik_som_ros.hardware.loop import ControlLoop
from ik_som_ros.hardware.servo_map import read_servo_map
from ik_som_ros.simulation.direct_wire import DirectWire
from ik_som_ros.simulation.rig import board_for

FILES = {"arduino": "servos", "maestro": "servos_maestro", "ssc32": "servos_ssc32", "feetech": "servos_so101"}
PATHS = {kind: shipped(f"config/{name}.yaml") for kind, name in FILES.items()}
MAPS = {kind: read_servo_map(path) for kind, path in PATHS.items()}
# Worked out by hand from config/servos.yaml.
PARK_PULSES = {0: 944, 1: 1972, 2: 1500, 3: 2222, 4: 1500}


def to(seconds=0.0, **degrees):
    return Trajectory(list(degrees), [[math.radians(angle) for angle in degrees.values()]], [seconds])


def wait_until(condition, timeout=60.0):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
    return value


class Bench:
    """`history` has the board's pulses after each tick, and `written` every request."""

    def __init__(self, kind="arduino", board=None, enabled=True):
        self.map = MAPS[kind]
        self.board = board or board_for(self.map)
        self.wire = DirectWire(self.board, self.map.baud)
        self.history, self.written, self.blocked = [], [], False
        self.wire.after_write = self.written.append
        self.restart()
        if enabled:
            self.driver.enable(at_park=True)
            self.tick()

    def restart(self):
        self.driver = Driver(self.map, lambda: greet(self.wire, self.map.controller, self.map.channels))
        self.tick()

    def tick(self, count=1):
        for _ in range(count):
            self.wire.time += self.driver.period
            self.driver.tick(self.wire.time)
            if not self.blocked:
                self.board.sense(self.board.pulses)
            self.history.append(dict(self.board.pulses))

    def finish(self, move):
        for _ in range(5000):
            if move.done:
                self.tick(2)
                return move
            self.tick()
        raise AssertionError("the move never ended")

    def go(self, trajectory):
        return self.finish(self.driver.move(trajectory))


@contextmanager
def running(port, kind="arduino", speed=1.0, **connector):
    """A connected driver in its own thread."""
    servos = MAPS[kind]
    driver = Driver(
        servos, Connector(port, kind, servos.baud, servos.channels, **connector), simulation_speed=speed
    )
    loop = ControlLoop(driver, lambda: None)
    loop.start()
    try:
        wait_until(lambda: driver.status.state == State.DISABLED)
        yield driver
    finally:
        loop.end()

"""What the driver does and refuses, on the real bytes of each protocol."""

import math

import numpy as np
import pytest
from workbench import MAPS, PARK_PULSES, Bench, to

from benchmarks import soak
from ik_som_ros.errors import HardwareError, InputError
from ik_som_ros.hardware.commands import MAX_POINTS, Trajectory
from ik_som_ros.hardware.driver import State

PWM = ["arduino", "maestro", "ssc32"]
every_controller = pytest.mark.parametrize("kind", MAPS)


def first_joint(bench, degrees):
    return to(**{bench.map.joint_names[0]: degrees})


def moving(kind):
    bench = Bench(kind)
    move = bench.driver.move(first_joint(bench, 100))
    bench.tick(12)
    return bench, move


@every_controller
def test_nothing_moves_at_launch(kind):
    bench = Bench(kind, enabled=False)
    with pytest.raises(HardwareError, match="not enabled"):
        bench.driver.move(first_joint(bench, 10))
    bench.tick(50)
    assert not any(bench.history)
    assert bench.driver.status.state == State.DISABLED
    assert (bench.driver.status.angles is not None) == (kind == "feetech")


@pytest.mark.parametrize("kind", PWM)
def test_from_limp_park_must_be_confirmed_and_is_the_first_pulse(kind):
    bench = Bench(kind, enabled=False)
    with pytest.raises(HardwareError, match="enable_at_park"):
        bench.driver.enable()
    assert bench.board.pulses == {} and bench.driver.status.state == State.DISABLED
    seen = []
    bench.wire.after_write = lambda data: seen.append(dict(bench.board.pulses))
    bench.driver.enable(at_park=True)
    assert next(filter(None, seen)) == PARK_PULSES
    assert bench.driver.status.angles == [0.0] * 5


def test_a_far_first_command_is_a_synchronised_ramp():
    bench = Bench()
    assert bench.go(to(shoulder_pitch=120, elbow=60)).ok
    pitch, elbow = (np.array([pulses[channel] for pulses in bench.history[1:]]) for channel in (0, 3))
    per_degree = 1778 / 160
    assert (pitch[-1], elbow[-1]) == (2278, 1556)
    assert np.diff(pitch).max() <= 60 * per_degree * 0.02 + 1
    assert np.abs(np.diff(pitch[::5], 2)).max() <= 180 * per_degree * 0.1**2 + 2
    assert np.abs((pitch - pitch[0]) / 2 + (elbow - elbow[0])).max() <= 1.5


def test_joints_are_matched_by_name_and_the_rest_stay():
    bench = Bench()
    bench.go(to(wrist=30, shoulder_pitch=10))
    assert np.degrees(bench.driver.status.angles) == pytest.approx([10, 0, 0, 0, 30])


@pytest.mark.parametrize(
    ("trajectory", "cause"),
    [
        (Trajectory(["elbow"], [[0.5], [math.nan]], [1, 2]), "point 1 puts elbow at nan"),
        (Trajectory(["elbow"], [[0.5], [-0.001]], [1, 2]), "outside its limits"),
        (Trajectory(["elbow"], [[90.0]], [0]), "degrees"),
        (Trajectory(["knee"], [[0.5]], [0]), "unknown joint 'knee'; the joints are shoulder_pitch"),
        (Trajectory(["elbow", "elbow"], [[0.5, 0.6]], [0]), "once"),
        (Trajectory([], [[]], [0]), "name each joint"),
        (Trajectory(["elbow"], [[0.5, 0.6]], [0]), "2 positions for 1 joints"),
        (Trajectory(["elbow"], [[0.5], [0.6]], [2, 1]), "times must rise"),
        (Trajectory(["elbow"], [], []), "needs 1 to"),
        (Trajectory(["elbow"], [[0.5]] * (MAX_POINTS + 1), []), "needs 1 to"),
        (Trajectory(["elbow"], [[0.0], [2.0]] * 500, [0] * 1000), "over 1800 s"),
        (Trajectory(["elbow"], [[2.0]], [0.5], deadline=1.0), "over 1 s"),
    ],
)
def test_a_bad_trajectory_is_refused_whole_and_the_present_move_goes_on(trajectory, cause):
    bench, move = moving("arduino")
    with pytest.raises(InputError, match=cause):
        bench.driver.move(trajectory)
    assert bench.finish(move).ok
    assert {pulses[3] for pulses in bench.history[1:]} == {PARK_PULSES[3]}


def test_the_limits_of_the_urdf_can_be_reached(arm_chain):
    assert Bench().go(Trajectory(arm_chain.joint_names, [arm_chain.lower, arm_chain.upper], [0, 0])).ok


def test_a_reversal_blends_and_ends_the_first_move():
    bench, first = moving("arduino")
    second, angles = bench.driver.move(to(shoulder_pitch=-20)), [bench.driver.status.angles[0]]
    while not second.done:
        bench.tick()
        angles.append(bench.driver.status.angles[0])
    assert not first.ok and "pre-empted" in first.message and second.ok
    assert angles[1] > angles[0]
    assert np.degrees(np.abs(np.diff(angles, 2)).max()) / 0.02**2 <= 180.01


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda driver: (driver.stop(), driver.enable()),
        lambda driver: (driver.limp(), driver.enable(at_park=True)),
        lambda driver: driver.cancel(),
        lambda driver: driver.move(to(wrist=10)),
    ],
)
def test_a_command_that_is_overtaken_while_it_is_planned_never_starts(meanwhile):
    bench = Bench()
    mover = bench.driver.mover

    def slow_plan(*arguments):
        del mover.plan
        meanwhile(bench.driver)
        return mover.plan(*arguments)

    mover.plan = slow_plan
    with pytest.raises(InputError, match="pre-empted"):
        bench.driver.move(to(elbow=90))
    bench.tick(20)
    assert bench.board.pulses[3] == PARK_PULSES[3]


def test_a_100_hz_stream_is_followed_smoothly():
    bench, rows = Bench(), []
    for step in range(800):
        wanted = 20 * (1 - math.cos(step / 100 * 1.5))  # up to 30°/s
        bench.driver.move(to(shoulder_pitch=wanted, elbow=wanted / 2, wrist=10 * math.sin(step / 100) ** 2))
        if step % 2:
            bench.tick()
            rows.append((wanted, *np.degrees(bench.driver.status.angles)[[0, 3, 4]]))
    wanted, *followed = np.array(rows).T
    assert np.abs(wanted - followed[0]).max() < 3.0
    # A follower that stopped and started would need all 180°/s²; the targets themselves need 45.
    for joint in followed:
        assert np.sqrt(np.mean((np.diff(joint, 2) / 0.02**2) ** 2)) < 50


def test_200_commands_a_second_over_9600_baud_build_no_queue():
    bench = Bench("ssc32")
    bench.written.clear()
    began = bench.wire.time
    for step in range(1000):
        last = bench.driver.move(to(**dict.fromkeys(bench.map.joint_names, 10 + step / 25)))
        if began + step / 200 >= bench.wire.time + bench.driver.period:
            bench.tick()
    assert 1 / bench.driver.period < 24
    assert 10 * sum(map(len, bench.written)) / 9600 < bench.wire.time - began
    assert bench.finish(last).ok and last.duration < 0.5
    assert np.degrees(bench.driver.status.angles) == pytest.approx([49.96] * 5)


@every_controller
def test_stop_brakes_holds_and_outlasts_a_stream(kind):
    bench, move = moving(kind)
    bench.driver.stop()
    with pytest.raises(HardwareError, match="stopped"):
        bench.driver.move(first_joint(bench, 100))
    assert bench.finish(move).message == "stopped"
    bench.tick(5)
    held = bench.history[-1]
    bench.tick(100)
    assert bench.driver.status.state == State.DISABLED and len(held) == len(bench.map.servos)
    bench.driver.enable()
    bench.tick(10)
    assert bench.history[-110:] == [held] * 110
    assert bench.go(first_joint(bench, 0)).ok


@every_controller
def test_limp_stops_the_pulses_and_the_commanded_angles(kind):
    bench, move = moving(kind)
    bench.driver.limp()
    bench.tick(20)
    assert bench.board.pulses == {} and move.done and not move.ok
    assert (bench.driver.status.angles is None) == (kind != "feetech")


@every_controller
def test_a_restarted_driver_resumes_from_the_pulses_that_are_held(kind):
    bench = Bench(kind)
    bench.go(first_joint(bench, 33.3))
    held, since = bench.history[-1], len(bench.history)
    bench.restart()
    bench.driver.enable(at_park=True)  # A mistaken confirmation must not throw a holding arm to park.
    bench.tick(30)
    assert all(pulses == held for pulses in bench.history[since:])
    assert math.degrees(bench.driver.status.angles[0]) == pytest.approx(
        33.3, abs=1.0 if kind == "ssc32" else 0.1
    )


@every_controller
@pytest.mark.parametrize("banner_lost", [False, True])
def test_a_reset_in_mid_move_is_a_fault_that_mentions_power(kind, banner_lost):
    bench, move = moving(kind)
    bench.board.reset(bench.wire.time)
    if banner_lost:
        bench.wire.time += 0.4
        bench.board.exchange(b"", bench.wire.time)
    since = len(bench.history)
    bench.tick(100)
    status = bench.driver.status
    assert status.state == State.FAULT and "power" in status.message and status.angles is None
    assert "power" in move.message and not any(bench.history[since:])
    with pytest.raises(HardwareError, match="not enabled"):
        bench.driver.move(first_joint(bench, 10))
    bench.driver.enable(at_park=True)
    assert bench.go(first_joint(bench, 10)).ok


@every_controller
def test_one_lost_reply_is_retried_and_losing_all_is_a_fault(kind):
    bench, move = moving(kind)
    bench.wire.reply_damage.append(lambda reply: b"")
    bench.tick(3)
    assert bench.driver.status.state == State.ENABLED and bench.driver.link_errors == 1
    bench.wire.reply_damage.extend([lambda reply: b""] * 1000)
    began = bench.wire.time
    bench.tick()
    assert bench.driver.status.state == State.FAULT and "not answer" in move.message
    assert bench.wire.time - began < 3
    bench.wire.reply_damage.clear()
    bench.tick(60)
    assert bench.driver.status.state == State.FAULT and "holding; call enable" in bench.driver.status.message


def test_a_stalled_driver_does_not_catch_up_and_a_long_stall_trips_the_watchdog():
    bench, move = moving("arduino")
    bench.wire.time += 0.9
    bench.tick()
    assert 0 < bench.history[-1][0] - bench.history[-2][0] <= 21
    bench.wire.time += 1.1
    bench.tick()
    assert bench.history[-1] == bench.history[-2] and "heard nothing" in move.message


@pytest.mark.parametrize("stall", ["process", "link"])
@pytest.mark.parametrize("stopped", [False, True])
def test_after_a_stall_the_arm_sets_off_from_rest(stall, stopped):
    bench, move = moving("arduino")
    bench.tick(20)
    if stall == "link":
        bench.wire.reply_damage.extend([lambda reply: b""] * 4)
        bench.tick()
    else:
        bench.wire.time += 0.5
    angles = bench.driver.status.angles[:1] * 2
    bench.tick()
    angles.append(bench.driver.status.angles[0])
    if stopped:
        bench.driver.stop()
    while not move.done:
        bench.tick()
        angles.append(bench.driver.status.angles[0])
    assert move.ok != stopped and np.degrees(np.abs(np.diff(angles, 2)).max()) / 0.02**2 <= 180.01
    assert not stopped or math.degrees(angles[-1] - angles[0]) < 0.2


@pytest.mark.parametrize("name", soak.MAPS)
def test_100_000_commands_and_faults_never_pass_a_limit_or_the_speed_cap(name):
    tally = soak.Soak(name, seed=2).run(25_000)
    assert tally["outside the limits"] == tally["above the speed cap"] == tally["unasked"] == 0
    assert min(tally["accepted"], tally["pulse changes"]) > 10_000 and tally["faults"] > 50

import contextlib
import itertools
from dataclasses import replace

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from sample_arms import DOWN, UP, planar_arm, postures, solver_of, true_poses
from scipy.spatial.transform import Rotation

from ik_som_ros.errors import InputError
from ik_som_ros.files import shipped
from ik_som_ros.kinematics.obstacles import Box, Clearance, Obstacles, read_obstacles

POST = Box("post", (0.15, 0.05, -1), (0.25, 0.15, 0.25))
ROOM = Obstacles(floor=0.0, boxes=(POST,), link_radius=0.02)


def room_left(chain, rows):
    """By brute force on Pinocchio's links: the least gap to the floor, the post or the arm itself."""
    corners = [
        true_poses(planar_arm(), chain, rows, link)[:, :3, 3] for link in ("l2", "l3", "l4", "l5", "tip")
    ]
    tip, corners[-1] = corners[-1], corners[-1] + 0.8 * (corners[-2] - corners[-1])
    finger = np.linspace(corners[-1], tip, 41, axis=1)
    outside = np.maximum(POST.lower - finger, finger - POST.upper).max(axis=2).min(axis=1)
    touch = np.minimum(tip[:, 2], outside) + 1e-4
    links = [np.linspace(a, b, 101, axis=1) for a, b in itertools.pairwise(corners)]
    points = np.concatenate(links, axis=1)
    links[-1] = np.linspace(corners[-2], (corners[-1] + tip) / 2, 101, axis=1)
    to_post = np.linalg.norm(points - np.clip(points, POST.lower, POST.upper), axis=2).min(axis=1)
    pairs = [
        np.linalg.norm(links[a][:, :, None] - links[b][:, None], axis=3).min(axis=(1, 2))
        for a, b in [(0, 2), (0, 3), (1, 3)]
    ]
    body = np.min([points[..., 2].min(axis=1), to_post, np.min(pairs, axis=0) - 0.02], axis=0) - 0.02
    return np.minimum(body, touch)


@pytest.fixture(scope="module")
def fenced(tmp_path_factory):
    return solver_of(planar_arm(), tmp_path_factory.mktemp("fenced"), obstacles=ROOM)


def test_checks_agree_with_brute_force(planar):
    rows = postures(planar.model.chain, 600)
    gaps, clearance = room_left(planar.model.chain, rows), Clearance(planar.model.chain, ROOM)
    certain = np.abs(gaps) > 0.001
    assert 0.2 < (gaps > 0).mean() < 0.8
    np.testing.assert_array_equal(clearance.clear(rows)[certain], gaps[certain] > 0)


def test_checks_of_a_move_agree_with_brute_force(planar):
    chain = planar.model.chain
    starts, clearance = postures(chain, 90), Clearance(chain, ROOM)
    ends = starts + np.random.default_rng(0).normal(0, 0.4, starts.shape)
    verdicts = []
    for move in zip(starts, ends, strict=True):
        gaps = room_left(chain, np.linspace(*move, 25))
        if gaps[0] > 0.001 and not -0.003 < gaps.min() < 0.005:
            verdicts.append(gaps.min() > 0)
            assert (clearance.objection(move) is None) == verdicts[-1]
    assert verdicts.count(True) > 5 and verdicts.count(False) > 5


def test_contacts_are_put_in_words(planar):
    clearance = Clearance(planar.model.chain, ROOM)
    assert clearance.blocked(UP) is None
    assert clearance.blocked(DOWN) == "the link after j2 touches the floor"
    assert "box post" in clearance.blocked((0.5, 0, 0, 0, 0))
    assert "j2 touches the link after j5" in clearance.blocked((-1, -1.5, 2.6, 2.0, 0))


def test_a_move_between_clear_postures_can_be_blocked(planar):
    clearance, ends = Clearance(planar.model.chain, ROOM), [(-0.2, 0, 0, 0, 0), (1.3, 0, 0, 0, 0)]
    assert clearance.blocked(ends) is None
    assert "post" in clearance.blocked_along(ends)


def test_a_margin_keeps_further_off(planar):
    assert Clearance(planar.model.chain, ROOM, 0.005).blocked(UP) is None
    assert Clearance(planar.model.chain, ROOM, 0.1).blocked(UP)


def test_obstacles_move_with_the_models_frame(planar):
    chain, move = planar.model.chain, np.eye(4)
    move[:3, :3], move[:3, 3] = Rotation.from_rotvec([1, 2, 0.5]).as_matrix(), (3, -1, 2)
    moved = replace(chain, origins=np.array([move @ chain.origins[0], *chain.origins[1:]]))
    rows = postures(chain, 300)
    np.testing.assert_array_equal(
        Clearance(moved, ROOM.moved(move)).clear(rows), Clearance(chain, ROOM).clear(rows)
    )


def test_an_elbow_under_the_floor_is_refused(fenced):
    result = fenced.reach((0.3, 0, 0.1), DOWN)
    assert result.ok and room_left(fenced.model.chain, result.joints) > 0


def test_every_goal_is_met_clear_wherever_it_can_be(fenced):
    rows = postures(fenced.model.chain, 2000)
    rows = rows[Clearance(fenced.model.chain, ROOM).clear(rows)]
    points, fingers = fenced.ray(rows)
    goals = [("reach", points, {}), ("aim", points + fingers, {}), ("along", points, {"direction": fingers})]
    for goal, targets, options in [*goals, ("pose", points, {"orientation": fenced.pose(rows)[1]})]:
        batch = fenced.solve_many(targets, goal, **options)
        assert batch.ok.mean() >= 0.998
        assert room_left(fenced.model.chain, batch.joints[:60]).min() > -1e-6


@pytest.mark.parametrize("seed", [None, DOWN])
def test_even_failures_give_clear_postures(fenced, seed):
    targets = [(0.2, 0.1, 0.1), (0.3, 0, -0.1), (0, 0, -3), (0.1, 0, -0.3)]
    batch = fenced.solve_many(targets, best_effort=True, seed=seed)
    assert not batch.ok.any() and batch.status[:2].tolist() == ["obstructed"] * 2
    assert room_left(fenced.model.chain, batch.joints).min() > -1e-6


def test_the_finger_can_touch_the_floor_and_a_box(fenced):
    batch = fenced.reach_many([(0.15, -0.1, 0), (0.3, -0.2, 0), (0.2, 0.1, 0.25), (0.15, -0.1, -0.001)])
    assert batch.ok.tolist() == [True, True, True, False]
    assert room_left(fenced.model.chain, batch.joints).min() > -1e-6
    assert batch.error[-1] < 0.06


def test_estimates_are_clear_too(fenced):
    batch = fenced.solve_many(np.random.default_rng(0).uniform(-0.1, 0.3, (300, 3)), refine=False)
    assert (batch.status == "obstructed").any()
    assert room_left(fenced.model.chain, batch.joints).min() > -1e-6


def test_a_path_stops_at_an_obstacle(fenced):
    path = fenced.line((0.2, -0.1, 0.1), (0.2, 0.3, 0.1))
    assert not path.ok and 120 < path.failed_at <= 150


def test_obstacles_that_leave_no_room(tmp_path):
    with pytest.raises(InputError, match=r"no clear posture.*floor"):
        solver_of(planar_arm(), tmp_path, obstacles=Obstacles(floor=1.0))


def test_the_shipped_arm_cannot_hit_its_torso(arm_chain):
    clearance = Clearance(arm_chain, read_obstacles(shipped("config/obstacles.yaml")))
    assert clearance.blocked(np.zeros(5)) is None
    assert "torso" in clearance.blocked((0, -0.26, 1.3, 1.5, 0))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("flor: 0", "unknown key flor"),
        ("version: 2", "version 2"),
        ("floor: .nan", "floor.*finite"),
        ("floor: no", "floor must be one number"),
        ("boxes: {desk: {min: [0, 0, 0], max: [1, 1, on]}}", "max of box desk"),
        pytest.param(
            "floor:\n  a0: &a0 [0]\n" + "".join(f"  a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(20)),
            "aliases",
            id="aliases",
        ),
        ("floor: -750", "millimetres"),
        ("link_radius: 20", "in metres"),
        ("boxes: {desk: {min: [0, 0], max: [1, 1, 1]}}", "min of box desk"),
        ("boxes: [1]", "name: value"),
        ("floor: 0\nfloor: 1", "line 2 gives floor a second time"),
        ("- 1", "top level"),
        ("a: [", "not valid YAML"),
    ],
)
def test_bad_files_name_their_cause(tmp_path, text, cause):
    (tmp_path / "room.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_obstacles(tmp_path / "room.yaml")


KEYS = st.sampled_from(["floor", "boxes", "radii", "link_radius", "version", "min", "max"])
LEAVES = st.none() | st.floats() | st.integers() | st.text(max_size=2)


@given(
    st.dictionaries(
        KEYS, st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner))
    )
)
def test_any_file_loads_whole_or_is_refused(content):
    with contextlib.suppress(InputError):
        obstacles = Obstacles.from_mapping(content)
        assert Obstacles.from_mapping(yaml.safe_load(yaml.safe_dump(obstacles.as_mapping()))) == obstacles


def test_numbers_in_quotes_are_numbers(tmp_path):
    (tmp_path / "room.yaml").write_text('version: "1"\nfloor: "-0.5"')
    assert read_obstacles(tmp_path / "room.yaml") == Obstacles(floor=-0.5)

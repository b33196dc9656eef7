import numpy as np
import pytest
from sample_arms import DOWN, UP, joint, planar_arm, postures, solver_of, true_tips, urdf

from ik_som_ros.errors import InputError


@pytest.mark.parametrize("count", [3, 4, 5])
def test_on_parallel_joints_the_code_is_their_signs_in_binary(tmp_path, count):
    bends = [joint("0.15 0 0", "0 1 0") for _ in range(count - 2)]
    solver = solver_of(urdf([joint("0 0 0.1", "0 0 1"), joint("0 0 0", "0 1 0"), *bends]), tmp_path)
    assert solver.codes == tuple(range(2 ** (count - 2)))
    for row in postures(solver.model.chain, 50):
        assert solver.code(row) == int("".join("1" if q > 0 else "0" for q in row[2:]), 2)


def test_a_bit_follows_the_bend_of_the_links_not_the_joints_zero(tmp_path):
    solver = solver_of(planar_arm(j3={"rpy": "0 1 0"}), tmp_path)
    assert [solver.code((0, 0, q, -1, 0)) for q in (-1.1, -0.9, 2.0, 2.3)] == [0, 4, 4, 0]


def test_a_twisting_joint_has_no_bit(planar):
    assert planar.codes == (0, 2, 4, 6)
    assert (planar.code(UP), planar.code(DOWN)) == (4, 2)


def test_one_solution_for_each_code(planar):
    results = planar.solutions((0.3, 0, 0.1))
    assert [result.code for result in results] == [0, 2, 4, 6]
    joints = np.array([result.joints for result in results])
    assert np.sign(joints[:, 2:4]).tolist() == [[-1, -1], [-1, 1], [1, -1], [1, 1]]
    assert np.abs(true_tips(planar_arm(), planar.model.chain, joints) - (0.3, 0, 0.1)).max() <= 1e-5


@pytest.mark.parametrize("seed", [None, UP])
def test_a_demanded_code_is_found_wherever_it_reaches(planar, seed):
    rows = postures(planar.model.chain, 2000)
    rows = rows[(rows[:, 2] < 0) & (rows[:, 3] > 0)]
    batch = planar.solve_many(planar.fingertip(rows), code=2, seed=seed)
    assert batch.ok.all() and (batch.code == 2).all()


def test_a_code_that_cannot_meet_the_goal_is_blamed(planar):
    goal = {"point": (0.25, 0, 0.05), "goal": "along", "direction": (0, 0, -1)}
    missing = set(planar.codes) - {result.code for result in planar.solutions(**goal)}
    assert missing
    assert planar.solve(**goal, code=missing.pop()).status == "code_unreachable"


def test_an_unknown_code_lists_the_known(planar):
    with pytest.raises(InputError, match="0, 2, 4, 6"):
        planar.solve((0.3, 0, 0.1), code=1)


def test_the_code_of_several_postures_is_not_that_of_the_first(planar):
    with pytest.raises(InputError, match="one posture, not 2"):
        planar.code([UP, DOWN])

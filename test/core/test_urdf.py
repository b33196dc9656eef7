import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_arms import PUBLISHED, chain_of, joint, planar_arm, postures, random_arm, true_poses, urdf

from ik_som_ros.errors import InputError
from ik_som_ros.files import shipped
from ik_som_ros.kinematics.urdf import read_chain


def assert_matches_pinocchio(text, chain):
    rows = postures(chain, 30)
    np.testing.assert_allclose(chain.frames(rows)[:, -1], true_poses(text, chain, rows), atol=1e-11)


@pytest.mark.parametrize(("name", "base", "tip", "count"), PUBLISHED)
def test_published_arms_match_pinocchio(shared, name, base, tip, count):
    path = shared / "robots" / f"{name}.urdf"
    chain = read_chain(path, base, tip)
    assert len(chain.joint_names) == count
    assert (chain.lower < chain.upper).all()
    assert_matches_pinocchio(path.read_text(), chain)


@pytest.mark.parametrize("count", range(2, 13))
def test_random_arms_match_pinocchio(tmp_path, count):
    text = random_arm(count, count)
    assert_matches_pinocchio(text, chain_of(text, tmp_path))


def test_the_shipped_arm(arm_chain):
    assert_matches_pinocchio(shipped("config/arm.urdf").read_text(), arm_chain)
    np.testing.assert_allclose(arm_chain.fingertips([np.pi / 2, 0, 0, 0, 0]), [0.6, -0.19, 0.75], atol=1e-12)
    assert arm_chain.default_finger_axis().tolist() == [1, 0, 0]


def test_a_mimic_joint_is_no_variable(tmp_path):
    chain = chain_of(planar_arm(j4={"extra": '<mimic joint="j3" multiplier="-1"/>'}), tmp_path)
    assert chain.joint_names == ("j1", "j2", "j3", "j5")
    np.testing.assert_allclose(chain.fingertips([0, 0, 0.5, 0]), [0.475517, 0, 0.004115], atol=1e-6)


@pytest.mark.parametrize(
    ("lower", "upper", "expected"),
    [(-0.5, 1.5, (-0.5, 0.5)), (-9, 0.5, (0.0, 2.0)), (-9, 9, (-2.0, 2.0)), (4.5, 6, (-2.0, 2.0))],
)
def test_a_mimic_keeps_its_own_limits_where_it_can(tmp_path, lower, upper, expected):
    rule = '<mimic joint="j3" multiplier="-2" offset="0.5"/>'
    text = planar_arm(j3={"lower": -2, "upper": 2}, j4={"lower": lower, "upper": upper, "extra": rule})
    chain = chain_of(text, tmp_path)
    assert (chain.lower[2], chain.upper[2]) == expected


def test_a_mimic_may_follow_a_later_mimic(tmp_path):
    text = planar_arm(
        j2={"extra": '<mimic joint="j3" multiplier="0.5" offset="0.2"/>'},
        j3={"extra": '<mimic joint="j4" multiplier="-2" offset="0.1"/>'},
    )
    chain = chain_of(text, tmp_path)
    assert chain.joint_names == ("j1", "j4", "j5")
    assert_matches_pinocchio(text, chain)


@pytest.mark.parametrize("axis", ["0 0.6 0.8", "0 3 4"])
def test_an_oblique_axis(tmp_path, axis):
    chain = chain_of(urdf([joint("0 0 0", axis)], "0.2 0 0"), tmp_path)
    np.testing.assert_allclose(chain.fingertips([np.pi / 2]), [0, 0.16, -0.12], atol=1e-12)


def test_reversed_limits(tmp_path):
    chain = chain_of(planar_arm(j1={"lower": 1, "upper": -0.5}), tmp_path)
    assert (chain.lower[0], chain.upper[0]) == (-0.5, 1)


def test_xacro_is_expanded(tmp_path):
    start = (
        '<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:property name="l" value="0.1"/>'
    )
    text = planar_arm().replace('<robot name="arm">', start).replace("0.2 0 0", "${2*l} 0 0")
    np.testing.assert_allclose(chain_of(text, tmp_path).fingertips(np.zeros(5)), [0.5, 0, 0.1], atol=1e-12)
    with pytest.raises(InputError, match="missing"):
        chain_of(text.replace("2*l", "missing"), tmp_path)


@pytest.mark.parametrize(
    "start",
    ['<robot name="arm" xmlns="http://www.ros.org">', '<robot name="arm"><gazebo><sensor:ray/></gazebo>'],
)
def test_namespaces_play_no_part_as_in_urdfdom(tmp_path, start):
    chain = chain_of(planar_arm().replace('<robot name="arm">', start), tmp_path)
    assert_matches_pinocchio(planar_arm(), chain)


def test_a_macro_is_never_passed_over(tmp_path):
    with pytest.raises(InputError, match="xacro"):
        chain_of(planar_arm().replace("</robot>", "<xacro:hand/></robot>"), tmp_path)


def extra_joint(parent, child):
    element = f'<joint name="x" type="fixed"><parent link="{parent}"/><child link="{child}"/></joint>'
    return planar_arm().replace("</robot>", element + "</robot>")


@pytest.mark.parametrize(
    ("text", "links", "cause"),
    [
        ("", {}, "empty"),
        ("<robot", {}, "not a readable URDF"),
        ("<sdf/>", {}, "<sdf>"),
        (extra_joint("l2", "camera"), {}, "--tip.*tip, camera"),
        (extra_joint("tip", "l0"), {}, "loop"),
        (extra_joint("tip", "l0"), {"tip": "l4"}, "loop"),
        (extra_joint("tip", "l2"), {}, "loop"),
        (planar_arm(), {"tip": "hand"}, "no link is named hand.*l0"),
        (planar_arm(), {"base": "l4", "tip": "l2"}, "l4 is not above l2"),
        (planar_arm(), {"base": "l5"}, "no joint moves"),
        (planar_arm(j2={"kind": "floating"}), {}, "j2 is floating"),
        (planar_arm(j2={"lower": -90, "upper": 90}), {}, "j2.*degrees"),
        (planar_arm(j2={"rpy": "0 nan 0"}), {}, "j2.*finite"),
        (planar_arm(j2={"extra": '<mimic joint="j2"/>'}), {}, "loop"),
        (planar_arm(j2={"extra": '<mimic joint="gone"/>'}), {}, "j2 mimics gone"),
        (planar_arm().replace('"0 0 1"', '"0 0 0"'), {}, "j1.*direction"),
        (random_arm(0, 13), {}, "13 joints.*12"),
        (urdf([joint("0 0 0.1", "0 0 1")] * 2000), {}, "2001 joints.*2000"),
        (
            urdf([joint("0 0 0", "0 0 1", 0, 0, "prismatic", extra='<mimic joint="screw"/>')]).replace(
                "</robot>",
                '<joint name="screw" type="continuous"><parent link="l0"/><child link="n"/></joint></robot>',
            ),
            {"tip": "tip"},
            "screw drives a slide.*limits",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_bad_files_name_their_cause(tmp_path, text, links, cause):
    with pytest.raises(InputError, match=cause):
        chain_of(text, tmp_path, **links)


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 999), st.sampled_from(["", "nan", "1e308", "l1", "j1", "fixed", "0 0", "<"])
        ),
        max_size=4,
    )
)
def test_damaged_attributes_load_or_are_refused(tmp_path_factory, edits):
    pieces = planar_arm(j4={"extra": '<mimic joint="j3" multiplier="2"/>'}).split('"')
    for place, value in edits:
        pieces[1 + 2 * (place % (len(pieces) // 2))] = value
    with contextlib.suppress(InputError):
        chain = chain_of('"'.join(pieces), tmp_path_factory.getbasetemp())
        assert np.isfinite(chain.fingertips(np.zeros(len(chain.joint_names)))).all()

import signal
import socket
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from sample_arms import SMALL, planar_arm, postures, solver_of, true_tips

from ik_som_ros.calibration.retraining import retrain
from ik_som_ros.kinematics.obstacles import Box, Obstacles
from ik_som_ros.models.network_training import NetworkSettings, with_network
from ik_som_ros.models.training import train_from_pairs
from ik_som_ros.samples import Samples
from ik_som_ros.solver import Solver

pytest.importorskip("viser")
from ik_som_ros.viewer import page as page_module
from ik_som_ros.viewer.page import LocalServer, Page
from ik_som_ros.viewer.workspace import LATTICE, MEASURED, NETWORK, SPACING, Workspace, cube_side

ARM = planar_arm()
CRATE = Box("crate", (0.2, 0.2, 0.0), (0.4, 0.4, 0.2))
VIEW = [sys.executable, "-m", "ik_som_ros.cli.main", "view"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return solver_of(ARM, tmp_path_factory.mktemp("arm"), obstacles=Obstacles(0.0, (CRATE,))).model


@pytest.fixture
def server():
    server = LocalServer(0)
    yield server
    server.stop()


def choose(control, value):
    """As if a browser had sent the value."""
    control.value = value
    for callback in control._impl.update_cb:
        with pytest.raises(StopIteration):
            callback(SimpleNamespace(client_id=0)).send(None)


def drawn_tip(page):
    """The far end of the last rod."""
    return 2 * page.arm.links[-1].position - page.arm.joints[-1].position


def test_the_arm_follows_each_goal_and_code(server, model):
    page = Page(server, Solver(model))
    choose(page.point, (0.3, 0.0, 0.25))
    for code, elbow_above in (("6", True), ("0", False)):
        choose(page.code, code)
        assert f"code {code}" in page.answer.content
        assert np.allclose(drawn_tip(page), (0.3, 0.0, 0.25), atol=1e-5)
        assert (page.arm.joints[2].position[2] > 0.2) == elbow_above
    choose(page.code, "any")
    for goal in ("along", "pose"):
        choose(page.goal, goal)
        assert "solved to" in page.answer.content and not page.target.disable_rotations
    choose(page.point, (0.3, 0.1, 0.25))
    assert "orientation" in page.answer.content
    choose(page.best_effort, True)
    assert "approximate" in page.answer.content
    choose(page.goal, "aim")
    choose(page.point, (3.0, -1.0, 0.5))
    finger = drawn_tip(page) - page.arm.joints[-1].position
    assert np.allclose(np.cross(finger, page.target.position - drawn_tip(page)), 0, atol=1e-5)
    assert page.ray.visible


def test_failures_and_refusals_are_told_and_the_page_goes_on(server, model):
    page = Page(server, Solver(model))
    colour = page.arm.links[1].color
    for point, words in (
        ((2, 0, 0), "out of reach"),
        ((0.3, 0.3, 0.1), "obstacle"),
        ((1e30, 0, 0), "finite"),
    ):
        choose(page.point, point)
        assert words in page.answer.content and page.arm.links[1].color != colour
    choose(page.point, (0.3, 0.0, 0.25))
    assert "solved to" in page.answer.content and page.arm.links[1].color == colour
    choose(page.raw, True)
    choose(page.code, "6")
    assert "train a network" in page.answer.content


def test_the_workspace_leaves_out_the_obstacles_that_it_shows(server, model):
    page, side = Page(server, Solver(model)), cube_side(model)
    box = server.scene.get_handle_by_name("/room/box0")
    assert np.allclose([box.position, box.dimensions], [(0.3, 0.3, 0.1), (0.2, 0.2, 0.2)])
    points = page.cloud.whole.points
    assert len(points) > 2000 and points[:, 2].min() >= 0
    assert np.linalg.norm(points - (0, 0, 0.1), axis=1).max() <= 0.5
    assert not (np.abs(points - box.position) < 0.1 - side).all(axis=1).any()
    choose(page.point, (0.3, 0.0, 0.4))
    assert np.allclose(page.cloud.slice.points[:, 2], 0.4, atol=side) and len(page.cloud.slice.points)
    choose(page.code, "0")
    assert 0 < len(page.cloud.whole.points) == len(page.cloud.whole.colors) < len(points)
    choose(page.measure, "hidden")
    assert not page.cloud.root.visible


def test_a_network_model_shows_both_errors(server, model):
    solver = Solver(with_network(model, NetworkSettings(units=8, samples=1000, steps=20)))
    page, workspace = Page(server, solver), Workspace(solver)
    assert page.measure.options[:2] == (NETWORK, LATTICE)
    barely_trained, lattice = (np.median(workspace.errors(name, 6)[1]) for name in (NETWORK, LATTICE))
    assert barely_trained > 0.03 > 0.005 > lattice
    choose(page.raw, True)
    choose(page.code, "6")
    assert np.allclose(drawn_tip(page), solver.fingertip(solver.estimate(page.target.position, 6)))


def test_a_learned_model_shows_its_pairs_in_its_own_frame(server, model):
    joints = postures(model.chain, 60)
    tips = true_tips(ARM, model.chain, joints + 0.03)
    seen = tips[:, [1, 2, 0]] + (1, 2, 3) + np.random.default_rng(0).normal(0, 3e-4, tips.shape)
    page = Page(server, Solver(retrain(Samples(model.joint_names, joints, seen, "camera"), model, SMALL)))
    assert page.measure.value == MEASURED and "held-out error" in page.answer.content
    assert np.abs(page.cloud.slice.points - tips).max() < 0.04
    choose(page.goal, "aim")
    assert "solved to" in page.answer.content


def test_a_model_from_pairs_alone_has_no_arm_and_keeps_names_as_text(server, model):
    joints = postures(model.chain, 3000)
    names = ("<b>j1</b>", "a&b", "j3", "j4", "j5")
    pairs_only = train_from_pairs(names, joints, model.chain.fingertips(joints))
    page = Page(server, Solver(replace(pairs_only, frame="<i>frame</i>")))
    assert page.arm is None and len(page.cloud.whole.points) > 1000
    assert (page.goal.options, page.code.options, page.measure.value) == (("reach",), ("any",), SPACING)
    for text in ("unconfirmed", "&lt;b&gt;j1&lt;/b&gt;", "a&amp;b", "&lt;i&gt;frame"):
        assert text in page.answer.content


def test_no_tunnel_is_ever_made(server, monkeypatch):
    tunnels = []
    monkeypatch.setattr(sys.modules[page_module.ViserServer.__module__], "ViserTunnel", tunnels.append)
    assert server.request_share_url() is None and not tunnels
    assert server.get_host() == "127.0.0.1"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_command_serves_beside_a_taken_port_and_ends_cleanly(arm_model_path, ending):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        command = [*VIEW, arm_model_path, "--port", str(port)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as view:
            try:
                address = view.stdout.readline().split()[1]
                assert address.startswith("http://127.0.0.1:") and not address.endswith(f":{port}")
                assert build_opener(ProxyHandler({})).open(address, timeout=60).status == 200
                view.send_signal(ending)
                assert (*view.communicate(timeout=60), view.returncode) == ("", "", 0)
            finally:
                view.kill()


def test_without_viser_the_command_says_what_to_install():
    program = "import sys; sys.modules['viser'] = None; from ik_som_ros.cli.main import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", program, "view"], capture_output=True, text=True, timeout=60
    )
    assert (result.returncode, result.stderr) == (
        2,
        "error: the 3-D view needs viser; run: ik-som install-extras view\n",
    )

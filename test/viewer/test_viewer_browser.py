import shutil
from io import BytesIO

import numpy as np
import pytest
from matplotlib.image import imread
from sample_arms import planar_arm, solver_of, true_tips
from scipy.spatial.transform import Rotation

playwright = pytest.importorskip("playwright.sync_api")
pytest.importorskip("viser")
from ik_som_ros.viewer.page import LocalServer, Page  # noqa: E402

pytestmark = pytest.mark.browser
NAME = "<b id=bold>*j1*</b>"
ARM = planar_arm().replace('"j1"', '"&lt;b id=bold&gt;*j1*&lt;/b&gt;"')
DEADLINE_MS = 120_000
FLAGS = (
    *("--disable-gpu", "--enable-unsafe-swiftshader", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)


@pytest.fixture
def tab():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on PATH; install the package chromium")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=FLAGS, timeout=DEADLINE_MS)
        tab = browser.new_page(viewport={"width": 900, "height": 520}, reduced_motion="reduce")
        tab.set_default_timeout(DEADLINE_MS)
        yield tab
        browser.close()


@pytest.fixture
def server():
    server = LocalServer(0)
    yield server
    server.stop()


def pixel(camera, point):
    """By a pinhole camera that looks along its z."""
    x, y, z = Rotation.from_quat(np.roll(camera.wxyz, -1)).inv().apply(point - camera.position)
    focal = camera.image_height / 2 / np.tan(camera.fov / 2)
    return camera.image_width / 2 + focal * x / z, camera.image_height / 2 + focal * y / z


def wait_until(tab, condition):
    for _ in range(DEADLINE_MS // 100):
        if condition():
            return
        tab.wait_for_timeout(100)
    pytest.fail("the page never got there")


def test_dragging_the_target_moves_the_arm(server, tab, tmp_path):
    solver = solver_of(ARM, tmp_path)
    page, address = Page(server, solver), f"127.0.0.1:{server.get_port()}"
    requests, errors = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("websocket", lambda socket: requests.append(socket.url))
    tab.on("pageerror", errors.append)
    tab.goto(f"http://{address}/?fixedDpr=1")
    tab.get_by_text("solved to").wait_for()
    assert tab.get_by_text(NAME, exact=True).count() == 1 and tab.locator("#bold").count() == 0

    wait_until(tab, server.get_clients)
    [client] = server.get_clients().values()
    start = page.target.position.copy()
    arrow = start + np.array([0, 0, 0.8 * page.target.scale])

    def dragged():
        tab.mouse.move(*pixel(client.camera, arrow))
        tab.mouse.down()
        tab.mouse.move(*pixel(client.camera, arrow + np.array([0, 0, 0.15])))
        tab.mouse.up()

    def arm_pixels():
        red, green, blue = imread(BytesIO(tab.screenshot()))[:, : client.camera.image_width, :3].T
        return (red > 1.25 * green) & (green > 1.5 * blue) & (red > 0.5)

    wait_until(tab, lambda: arm_pixels().sum() > 300)
    before = arm_pixels()
    dragged()

    def shown_tip():
        joints = [float(text.split()[0]) for text in tab.locator(".joint").all_inner_texts()]
        return true_tips(ARM, solver.model.chain, joints)[0]

    wait_until(tab, lambda: np.allclose(shown_tip(), start + np.array([0, 0, 0.15]), atol=0.01))
    wait_until(tab, lambda: (arm_pixels() & ~before).sum() > 150)

    for label, choice in (("Code", "6"), ("Code", "0"), ("Goal", "aim")):
        tab.get_by_label(label, exact=True).first.click()
        tab.get_by_role("option", name=choice, exact=True).click()
        if label == "Code":
            tab.get_by_text(f"by the model, code {choice}").wait_for()
    wait_until(tab, lambda: page.ray.visible)
    assert not errors
    assert all(address in url or url.startswith("data:") for url in requests)

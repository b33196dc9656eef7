"""The report and the exported URDF."""

import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pinocchio
import pytest
from learning_kit import DRAWING, SMALL, URDF, drawn_model, gaps, lesson
from matplotlib.image import imread

from benchmarks.watched_arm import WatchedArm
from ik_som_ros.calibration.corrections import Corrections
from ik_som_ros.calibration.retraining import retrain
from ik_som_ros.errors import ModelError
from ik_som_ros.kinematics.urdf import read_chain
from ik_som_ros.kinematics.urdf_export import export_urdf
from ik_som_ros.models.learned import wild
from ik_som_ros.reports.findings import arm_findings, joint_findings, outlook
from ik_som_ros.reports.page import page, write_report
from ik_som_ros.samples import Samples


def by_pinocchio(path, postures, tip):
    model = pinocchio.buildModelFromUrdf(str(path))
    data, frame = model.createData(), model.getFrameId(tip)
    for posture in postures:
        pinocchio.framesForwardKinematics(model, data, posture)
        yield data.oMf[frame].translation.copy()


def test_the_page_stands_alone_lists_the_wild_lines_and_keeps_names_as_text():
    _, pairs, model = lesson()
    name = '<script>alert("x")</script>'
    text = page(replace(model, learned=replace(model.learned, sensor_frame=name, notes=(name,))))
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(text)
    assert not {tag for tag, _ in tags} & {"script", "link", "a"}
    assert [a["src"][:14] for _, a in tags if "src" in a] == ["data:image/png"]
    listed = re.findall(r"<tr><td>(\d+)</td>", text)
    assert sorted(map(int, listed)) == pairs.lines[wild(model.learned.study.errors)].tolist()
    assert f"{model.learned.after.median * 1e3:.2f} mm" in text


def test_a_png_name_gives_the_picture_and_a_drawing_has_no_report(tmp_path):
    write_report(tmp_path / "report.PNG", lesson()[2])
    assert imread(tmp_path / "report.PNG").std() > 0.1
    with pytest.raises(ModelError, match="learned from pairs"):
        write_report(tmp_path / "none.html", drawn_model())


def test_known_faults_are_told_in_words():
    postures = WatchedArm(DRAWING, 0).postures(60)
    shafts = postures + np.radians([0, 4, 0, 0, 0]) - 0.05 * np.eye(5)[3] * (postures - 1.1)
    origins = DRAWING.origins.copy()
    origins[-1, 2, 3] += 0.03
    positions = replace(DRAWING, origins=origins).fingertips(shafts)
    model = retrain(Samples(DRAWING.joint_names, postures, positions, "camera"), drawn_model(), SMALL)
    found = joint_findings(model)
    assert found["shoulder_roll"] == ["stands 4.0° high in mid-travel"]
    assert "moves 5.0% less than commanded" in found["elbow"]
    assert found["arm_twist"] == ["as drawn, as far as the pairs show"]
    assert "the measured fingertip is 30.0 mm from the URDF's fingertip" in arm_findings(model)


def test_the_outlook_asks_for_more_pairs_only_when_there_are_few():
    watched, _, model = lesson()
    few, many = (
        retrain(WatchedArm(watched.chain, 21).pairs(n), model, SMALL).learned.study for n in (20, 400)
    )
    assert outlook(few).startswith("more pairs would help:")
    assert outlook(many).startswith("more pairs would help little")
    assert many.curve[0, 1] > many.curve[-1, 1]


@pytest.mark.parametrize(("tip", "measured"), [("fingertip", "fingertip"), ("hand", "hand_measured")])
def test_exported_geometry_is_exact_by_pinocchio_and_keeps_the_drawings_shapes(tmp_path, tip, measured):
    drawing, postures = read_chain(URDF, tip=tip), WatchedArm(DRAWING, 0).postures(30)
    corrections = Corrections(drawing, postures)
    rigid = corrections.widths * corrections.within("placement", "joint zeros", "link geometry")
    chain = corrections.chain(np.random.default_rng(0).normal(size=len(rigid)) * rigid)
    said = export_urdf(tmp_path / "out.urdf", chain, np.zeros(5), (URDF, drawing))
    assert said == "the URDF holds all that was learned"
    landed = list(by_pinocchio(tmp_path / "out.urdf", postures, measured))
    np.testing.assert_allclose(landed, chain.fingertips(postures), atol=1e-8)
    assert (tmp_path / "out.urdf").read_text().count("<visual") == URDF.read_text().count("<visual")


def test_the_export_says_what_it_loses_and_by_how_much(tmp_path):
    watched, _, model = lesson()
    said = export_urdf(tmp_path / "out.urdf", model.chain, model.learned.backlash, (URDF, DRAWING))
    assert "cannot hold the learned servo curves, sag;" in said
    assert said in (tmp_path / "out.urdf").read_text()
    postures = watched.postures(500)
    lost = gaps(
        np.array(list(by_pinocchio(tmp_path / "out.urdf", postures, "fingertip"))),
        model.chain.fingertips(postures),
    )
    assert float(re.search(r"is ([\d.]+) mm", said)[1]) == pytest.approx(lost.mean() * 1e3, rel=0.1)

"""The IK node's child process: it learns or vets a model, so that the node neither stalls nor crashes.

It takes a job's name and its arguments as JSON, and prints its verdict as JSON.
"""

from __future__ import annotations

import json
import os
import sys
from typing import Any

from ik_som_ros.calibration.evaluation import sliding_names
from ik_som_ros.calibration.replacement import judge, mismatch
from ik_som_ros.errors import IkSomError
from ik_som_ros.models.model import Model
from ik_som_ros.nodes.processes import end_with_parent
from ik_som_ros.solver import Solver


def warm_up(model: str) -> dict[str, Any]:
    from ik_som_ros.models.training import shipped_model_path

    Solver.load(model or shipped_model_path()).warm_up()
    return {"ok": True}


def vet(candidate: str, serving: str, force: bool = False) -> dict[str, Any]:
    new, old = Model.load(candidate), Model.load(serving)
    if reason := mismatch(new, old):
        return {"ok": False, "message": reason}
    Solver(new).warm_up()
    if force:
        return {"ok": True, "message": "loaded without a comparison"}
    verdict = judge(new, old)
    return {"ok": bool(verdict.replace), "message": verdict.reason}


def learn(candidate: str, serving: str, samples: str, report: str, calibration: str) -> dict[str, Any]:
    # Here, so that vetting does not wait for SciPy and Matplotlib to load.
    from ik_som_ros.calibration.retraining import retrain
    from ik_som_ros.samples import read_samples

    old = Model.load(serving)
    pairs = read_samples(
        samples,
        old.joint_names,
        prismatic=sliding_names(old.chain) if old.chain else (),
        calibration=calibration or None,
        chooser="the request's calibration field",
    )
    new = retrain(pairs, old)
    new.save(candidate)
    if report:
        from ik_som_ros.reports.page import write_report

        write_report(report, new)
    assert new.learned is not None
    verdict = vet(candidate, serving)
    verdict["message"] = " ".join([verdict["message"].rstrip(".") + ".", *new.learned.notes])
    return verdict | {"held_out_error": new.learned.held_out_error}


def main() -> None:
    end_with_parent()
    os.nice(5)
    jobs: dict[str, Any] = {"warm_up": warm_up, "vet": vet, "learn": learn}
    try:
        verdict = jobs[sys.argv[1]](**json.loads(sys.argv[2]))
    except IkSomError as error:
        verdict = {"ok": False, "message": str(error)}
    print(json.dumps(verdict))


if __name__ == "__main__":
    main()

"""Short, seeded runs of the stress scenarios."""

import pytest

from benchmarks.crowd import crowd
from benchmarks.kills import kills

pytestmark = pytest.mark.ros


def missed(figures):
    return [str(figure) for figure in list(figures) if not figure.met]


def test_eight_clients_are_answered_rightly_while_models_swap(ros, arm_model_path, tmp_path):
    assert missed(crowd(ros, arm_model_path, tmp_path, clients=8, swaps=2)) == []


def test_killing_every_node_loses_nothing_and_moves_nothing(ros, arm_model_path, tmp_path):
    assert missed(kills(ros, arm_model_path, tmp_path, rounds=1)) == []

"""Side tasks teach a network about the true table, which its policy never sees."""

import numpy as np
import pytest
import torch

from dackel_env import Phase, view
from dackel_train._algorithms.ppo.loss import Minibatch
from learning import learner_for, rollout_of

GLIMPSE = {"env": {"num_players": 2, "glimpse": True}}
CELL = """
import torch
from torch import nn

class Cell(nn.Module):
    def __init__(self, inputs):
        super().__init__()
        self.gru, self.head = nn.GRUCell(inputs, 5), nn.Linear(5, 23)

    def initial_state(self, rows):
        return torch.zeros(rows, 5)

    def forward(self, inputs, state):
        state = self.gru(inputs, state)
        return self.head(state), state, state

def nothing(batch):
    return 0 * batch.context.sum()
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(CELL)
    return tmp_path / "own.py"


@pytest.mark.parametrize(
    ("network", "weights"),
    [
        ({"gru": 2}, "gru.weight_hh"),
        ({"kind": "mlp"}, "layers.0.weight"),
        ({"kind": "lstm"}, "lstm.weight_hh_l0"),
        ({"kind": "{own}:Cell"}, "gru.weight_hh"),
    ],
)
def test_guessing_the_dice_trains_any_network_by_its_weight(tiny, own, network, weights):
    def gradient(dice_loss):
        kind = network.get("kind", "animals").format(own=own)
        keys = {"network": network | {"kind": kind}, "ppo": {"games": 16, "dice_loss": dice_loss}}
        learner = learner_for(tiny | GLIMPSE | keys)
        selection = next(rollout_of(learner).minibatches(128, np.random.default_rng(0)))
        assert 0.5 < learner.backward(selection)["dice_loss"] < 1.5
        return learner.model.network.get_parameter(weights).grad

    once, twice, thrice = map(gradient, (1, 2, 3))
    assert (twice - once).abs().sum() > 1e-4
    assert torch.allclose(thrice - twice, twice - once, atol=1e-6)


def test_an_own_loss_sees_the_true_table_of_each_decision(tiny, own):
    """The second rollout begins with decisions that were carried over from the first."""
    keys = {"network": {"kind": "mlp", "inputs": "raw"}, "opponents": ["self", "past", "racer"]}
    ppo = {"ppo": {"games": 16, "extra_loss": f"{own}:nothing"}}
    learner = learner_for(tiny | GLIMPSE | keys | ppo)
    rollout_of(learner)
    buffer = rollout_of(learner)
    batch = Minibatch(learner.model, buffer, buffer.select(buffer.rows))
    table, rows = view(batch.table), range(len(buffer))
    assert table["turn"].tolist() == (buffer.slot[buffer.rows] % 2).tolist()

    seat, is_laying = table["turn"].long(), table["phase"] == Phase.LAYING
    hand, glimpse = batch.inputs[is_laying, 11:20], batch.inputs[is_laying, 29:38]
    assert torch.equal(2 * hand, table["hand"][rows, seat][is_laying].float())
    assert not glimpse.any()
    assert table["dice_recalled"][rows, seat][is_laying].any(1).float().mean() > 0.8


def test_a_run_from_before_the_table_was_kept_goes_on_with_its_own_loss(tiny, own):
    keys = tiny | {"ppo": {"games": 16, "extra_loss": f"{own}:nothing"}}
    learner, resumed = learner_for(keys), learner_for(keys)
    learner.iterate()
    state = learner.state()
    resumed.restore(state | {"open": {k: x for k, x in state["open"].items() if k != "table"}})
    learner.collect(np.random.default_rng(0))
    np.testing.assert_array_equal(rollout_of(resumed).rows, learner.collector.buffer.rows)

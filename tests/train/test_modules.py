"""Own networks and losses that have modes, or state beside their parameters."""

import numpy as np
import pytest
import torch

from dackel_agents._neural.inputs import Encoder
from dackel_agents._neural.modules import network_with
from dackel_env import Batch, DackelError, features
from dackel_train import resume, train
from learning import Stop, learner_for, metrics, outcome, stop_after
from playing import FIXTURES

MODULES = FIXTURES / "modules.py"


@pytest.mark.parametrize("name", ["Modal", "ModalGru"])
def test_with_dropout_and_batch_norm_each_update_starts_at_a_ratio_of_1(tiny, name):
    one_step = {"games": 16, "rollout": 32, "minibatch": 10_000, "clip": 1e-4}
    learner = learner_for(tiny | {"network": {"kind": f"{MODULES}:{name}"}, "ppo": one_step})
    assert [learner.iterate()["clip_fraction"] for _ in range(4)] == [0] * 4
    weights = learner.weights()
    assert weights["between.0.num_batches_tracked"] == 4
    assert weights["between.0.running_var"].max() < 0.9


@pytest.mark.parametrize(
    ("name", "message"),
    [("AlwaysDrops", "self.training"), ("LearnsOtherwise", "in an update than in its rollout")],
)
def test_a_network_that_learns_another_policy_than_it_plays_is_refused(tiny, name, message):
    with pytest.raises(DackelError, match=f"{name} gave other logits.*{message}"):
        learner_for(tiny | {"network": {"kind": f"{MODULES}:{name}"}}).rehearse()


def test_a_rebuilt_network_has_the_numbers_that_a_state_dict_leaves_out(tiny):
    learner = learner_for(tiny | {"network": {"kind": f"{MODULES}:Loose"}})
    learner.iterate()
    rebuilt, inputs = network_with(learner.architecture, learner.weights()), torch.ones(2, 220)
    assert torch.equal(rebuilt.step(inputs, None)[0], learner.model.network(inputs, None)[0])
    assert np.shares_memory(rebuilt.module.bias_again, rebuilt.module.head.bias.detach())


@pytest.mark.parametrize("name", ["Counting", "Lazy"])
def test_a_loss_with_state_resumes_exactly(tiny, tmp_path, name):
    config = tiny | {"ppo": tiny["ppo"] | {"extra_loss": f"{MODULES}:{name}"}}
    with pytest.raises(Stop):
        train(config, tmp_path / "broken", callback=stop_after(2))
    whole = train(config, tmp_path / "whole")
    assert outcome(resume(tmp_path / "broken")) == outcome(whole)
    assert float(metrics(whole)[-1]["extra_loss"]) < float(metrics(whole)[1]["extra_loss"])


def test_standardized_raw_inputs_round_as_numpy_does():
    """Stored networks were trained and have played on exactly these numbers."""
    batch = Batch(64, num_players=3)
    encoder, step = Encoder.of("raw", batch.options).standardized(batch.options), batch.reset(1)
    inputs = np.empty((64, 330), np.float32)
    for _ in range(40):
        step = batch.step(step.action_mask.argmax(1))
        encoder.encode(step.observation, batch.options, inputs)
        mean, factor = encoder.standard
        assert np.array_equal(inputs, (features(step.observation) - mean) * factor)

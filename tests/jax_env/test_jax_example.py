import runpy

import jax
import numpy as np
import pytest

from dackel_env import Batch
from playing import ROOT, eager_to_pass


@pytest.mark.slow
def test_the_benchmark_gives_our_trainer_the_network_of_the_example():
    import torch

    example = runpy.run_path(str(ROOT / "examples" / "jax_ppo.py"))
    twin = runpy.run_path(str(ROOT / "benchmarks" / "peer_network.py"))
    batch, rng = Batch(256, num_players=2), np.random.default_rng(0)
    step = batch.reset(0)
    for _ in range(100):
        step = batch.step(eager_to_pass(step.action_mask, rng))
    inputs = torch.from_numpy(twin["inputs"](step.observation, batch.options))
    network = twin["Network"](inputs.shape[1])
    weights = {
        name: (layer.weight.detach().numpy().T, layer.bias.detach().numpy())
        for name, layer in network.named_children()
    }
    shapes = jax.eval_shape(example["new_weights"], jax.random.key(0))
    assert {name: shapes[name][0].shape for name in shapes.keys() - {"critic", "values"}} == {
        name: matrix.shape for name, (matrix, _) in weights.items()
    }
    memory, mask = np.zeros((256, 9, 0)), np.ones((256, 23), bool)
    log_probs, context = jax.jit(example["policy"])(weights, memory, step.observation, mask)
    logits, twin_context, _ = network(inputs, None)
    np.testing.assert_allclose(log_probs, logits.log_softmax(1).detach(), atol=1e-5)
    np.testing.assert_allclose(context, twin_context.detach(), atol=1e-5)

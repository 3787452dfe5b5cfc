"""PPO's update beside its two references: sb3-contrib for the loss, and torch for the passes."""

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from sb3_contrib.common.maskable.distributions import MaskableCategorical
from stable_baselines3.common.logger import Logger

from dackel_agents import Turns, load
from dackel_agents._neural.checkpoint import read_checkpoint
from dackel_agents._neural.modules import TorchForward, network_with
from dackel_agents._neural.policy import sample
from dackel_agents._roster.spec import Spec
from dackel_env import Batch
from dackel_env._jit.compiler import kernel
from dackel_env._jit.vectors import RELU, multiply
from dackel_train._algorithms.ppo.loss import Minibatch, Scheduled, ppo_loss
from dackel_train._config.ppo import Ppo
from learning import learner_for, rollout_of


def gradients_of(model):
    return {name: each.grad.clone() for name, each in model.named_parameters()}


def whole(buffer):
    return buffer.select(buffer.rows)


def assert_same(ours, theirs):
    for name, gradient in theirs.items():
        assert gradient.abs().max() > 0, name
        torch.testing.assert_close(ours[name], gradient, rtol=1e-3, atol=1e-6, msg=name)


def off_policy(learner):
    """A rollout, after which the weights move far enough for the clip to matter."""
    buffer, generator = rollout_of(learner), torch.Generator().manual_seed(0)
    with torch.no_grad():
        for parameter in learner.model.parameters():
            parameter += 0.15 * torch.randn(parameter.shape, generator=generator)
    return buffer


@pytest.mark.parametrize("kind", ["animals", "mlp"])
def test_the_loss_and_its_gradients_are_those_of_sb3_contrib(tiny, kind):
    ppo = tiny["ppo"] | {"entropy": 0.03, "value_loss": 0.7, "clip": 0.15}
    learner = learner_for(tiny | {"ppo": ppo, "network": {"kind": kind, "width": 8}})
    buffer, model = off_policy(learner), learner.model
    rows = buffer.rows[:200]
    terms = learner.backward(buffer.select(rows))
    ours = gradients_of(model)

    def column(name):
        return torch.from_numpy(getattr(buffer, name)[rows])

    def evaluate_actions(inputs, actions, action_masks):
        logits, context, _ = model.network(inputs, None)
        policy = MaskableCategorical(logits=logits, masks=action_masks)
        values = model.critic.values(context, column("critic_inputs"))
        return values, policy.log_prob(actions), policy.entropy()

    game = gymnasium.make("dackel/DraufSolo-v0")
    stock = MaskablePPO(
        "MlpPolicy", game, 0.0, n_epochs=1, ent_coef=0.03, vf_coef=0.7, clip_range=0.15
    )
    names = ("inputs", "action", "value", "log_prob", "advantage", "target", "action_mask")
    stock.rollout_buffer.get = lambda _: [MaskableRolloutBufferSamples(*map(column, names))]
    stock.policy.evaluate_actions = evaluate_actions
    stock.set_logger(logger := Logger(None, []))
    model.zero_grad()
    stock.train()

    assert_same(ours, gradients_of(model))
    assert 0.1 < terms["clip_fraction"] < 0.9
    for name in ("loss", "policy_gradient_loss", "value_loss", "approx_kl", "clip_fraction"):
        assert terms[name] == pytest.approx(logger.name_to_value[f"train/{name}"], abs=1e-5)


@pytest.mark.parametrize(
    ("width", "animal_width", "threads", "rows", "seats"),
    [(64, 24, 1, 480, [2]), (96, 32, 2, 401, [2, 5]), (13, 5, 3, 300, [3]), (8, 4, 2, 1, [2])],
)
def test_the_compiled_passes_match_torch(tiny, width, animal_width, threads, rows, seats):
    network = {"width": width, "animal_width": animal_width}
    keys = {"network": network, "threads": threads, "ppo": {"games": 16}}
    learner = learner_for(tiny | keys | {"mix": {"num_players": seats}})
    buffer, model, results = off_policy(learner), learner.model, []
    selection = buffer.select(np.random.default_rng(0).permutation(buffer.rows)[:rows])
    assert model.passes
    for passes in (model.passes, None):
        model.passes = passes
        model.zero_grad()
        evaluated = model.evaluate(buffer, selection)
        outputs = [evaluated.log_probs, evaluated.probs, evaluated.context, evaluated.value]
        generator = torch.Generator().manual_seed(1)
        sum((x * torch.randn(x.shape, generator=generator)).mean() for x in outputs).backward()
        results.append([*outputs, *gradients_of(model).values()])
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "dice_loss", "threads", "seats"),
    [
        ("animals", 0, 1, [2]),
        ("animals", 0, 2, [2, 5]),
        ("animals", 0, 3, [3]),
        ("animals", 2, 1, [2]),
        ("mlp", 0, 1, [2, 5]),
        ("gru", 2, 1, [3]),
    ],
)
def test_the_compiled_loss_is_the_one_on_its_page(tiny, kind, dice_loss, threads, seats):
    ppo = {"games": 32, "entropy": 0.03, "value_loss": 0.7, "clip": 0.15, "dice_loss": dice_loss}
    keys = {"ppo": ppo, "threads": threads, "mix": {"num_players": seats}}
    learner = learner_for(tiny | keys | {"network": tiny["network"] | {"kind": kind}})
    buffer, model = off_policy(learner), learner.model
    selection = next(buffer.minibatches(10**6, np.random.default_rng(0), 0.5))
    assert np.ptp(selection.weight) > 1 or selection.sequences
    terms, ours = learner.backward(selection), gradients_of(model)

    model.passes = None
    model.zero_grad()
    expected = ppo_loss(Minibatch(model, buffer, selection), Ppo(**ppo), Scheduled(0.03, 0))
    expected["loss"].backward()
    assert_same(ours, gradients_of(model))
    assert 0.1 < terms["clip_fraction"] < 0.9
    assert list(terms) == list(expected)
    assert terms == pytest.approx({name: x.item() for name, x in expected.items()}, abs=1e-5)


@pytest.mark.parametrize("name", ["champion", "champion-2", "champion-glimpse"])
def test_a_shipped_network_plays_as_its_torch_module_and_alike_in_any_batch(tiny, name):
    stored = read_checkpoint(Spec.parse(name).read_weights(), name)
    buffer = rollout_of(learner_for(tiny))
    inputs, mask = buffer.inputs[:300], buffer.action_mask[:300]
    compiled = stored.architecture.compiled(stored.weights, np.float64)
    reference = TorchForward(network_with(stored.architecture, stored.weights))
    states = [each.initial_state(len(inputs)) for each in (compiled, reference)]
    for _ in range(2):
        before = states[0]
        ours, theirs = compiled(inputs, before, mask), reference(inputs, states[1], mask)
        np.testing.assert_allclose(ours[0][mask], theirs[0][mask], atol=1e-3)
        states = ours[2], theirs[2]
    for rows in (slice(7, 8), slice(100, 161)):
        alone = compiled(inputs[rows], None if before is None else before[rows], mask[rows])[0]
        assert np.array_equal(alone, ours[0][rows])


def test_a_network_chooses_by_its_precise_chances_even_at_their_very_edges():
    agent, batch, rng = load("champion"), Batch(300, num_players=3), np.random.default_rng(0)
    step = batch.reset(0)
    for _ in range(40):
        chances = agent.probabilities(Turns(step.observation, step.action_mask, step.uniform))
        edges = chances.cumsum(1)[np.arange(300), sample(chances, step.uniform)]
        for uniform in (step.uniform, edges - 1e-9, edges + 1e-9, edges * 0):
            turns = Turns(step.observation, step.action_mask, uniform % 1)
            assert np.array_equal(agent.act(turns), sample(chances, turns.uniform))
        step = batch.step(sample(chances, rng.random(300)))


@kernel
def product(out, start, left, right):
    multiply(out, start, left, right, RELU)


def test_products_of_every_width_match_numpy():
    rng = np.random.default_rng(0)
    for columns in range(1, 130):
        left, right, start = (
            rng.standard_normal(shape, np.float32)
            for shape in ((columns % 19 + 1, 7), (7, columns), (1, columns))
        )
        out = np.empty((len(left), columns), np.float32)
        product(out, start, left, right)
        np.testing.assert_allclose(out, np.maximum(start + left @ right, 0), atol=1e-5)


def test_the_filter_prefers_large_advantages_and_leaves_the_expected_loss_alone(tiny):
    learner, rng = learner_for(tiny), np.random.default_rng(0)
    buffer = rollout_of(learner)
    draws = [next(buffer.minibatches(10**6, rng, 0.75)) for _ in range(200)]
    assert {len(each.rows) for each in draws} == {len(buffer) - int(0.75 * len(buffer))}
    sizes = np.abs(buffer.advantage)
    assert sizes[draws[0].rows].mean() > 1.3 * sizes[buffer.rows].mean()

    def value_loss_and_its_pull(selection):
        loss = learner.backward(selection)["value_loss"]
        return loss, learner.model.critic[2].bias.grad.item()

    filtered = np.mean([value_loss_and_its_pull(each) for each in draws], 0)
    assert filtered == pytest.approx(value_loss_and_its_pull(whole(buffer)), rel=0.03, abs=0.002)


def test_a_memory_learns_from_all_decisions_in_spite_of_the_filter(tiny):
    with pytest.warns(UserWarning, match=r"advantage_filter has no effect.*memory"):
        learner = learner_for(tiny | {"network": {"kind": "gru"}, "ppo": {"advantage_filter": 0.5}})
    buffer = rollout_of(learner)
    parts = buffer.minibatches(100, np.random.default_rng(0), 0.5)
    assert sorted(np.concatenate([part.rows for part in parts])) == sorted(buffer.rows)


def test_a_magnet_at_rate_0_is_an_entropy_bonus(tiny):
    def gradients(**ppo):
        learner = learner_for(tiny | {"ppo": tiny["ppo"] | ppo})
        learner.backward(whole(off_policy(learner)))
        return gradients_of(learner.model)

    assert_same(gradients(entropy=0, magnet={"weight": 0.5}), gradients(entropy=0.5))


def test_a_magnet_follows_the_learner_at_its_rate(tiny):
    learner = learner_for(tiny | {"ppo": tiny["ppo"] | {"magnet": {"weight": 1, "rate": 0.25}}})
    selection = whole(rollout_of(learner))
    assert learner.backward(selection)["magnet_kl"] == 0
    before = learner.weights()
    learner.iterate()
    for name, after in learner.weights().items():
        expected = 0.75 * before[name] + 0.25 * after
        np.testing.assert_allclose(learner.state()["magnet"][name], expected, atol=1e-6)
    assert learner.backward(whole(learner.collector.buffer))["magnet_kl"] > 0


def test_a_minibatch_has_the_fields_that_an_own_loss_is_promised(tiny):
    learner = learner_for(tiny)
    buffer = rollout_of(learner)
    batch = Minibatch(learner.model, buffer, buffer.select(buffer.rows[:5]))
    shapes = {"inputs": (220,), "action_mask": (23,), "log_probs": (23,), "context": (8,)}
    for name in (*shapes, "action", "advantage", "old_log_prob", "value", "weight"):
        assert getattr(batch, name).shape == (5, *shapes.get(name, ()))
    assert batch.log_probs.isfinite().all()
    assert all(x.requires_grad for x in (batch.log_probs, batch.value, batch.context))

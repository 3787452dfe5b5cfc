"""Games with fewer animals, cards and dice."""

import numpy as np
import pytest
from omegaconf import OmegaConf

from dackel_agents import Turns, load, tournament
from dackel_env import Batch, DackelError, Options, beliefs, view
from dackel_env._shared import PRESETS, changed
from playing import any_legal, eager_to_pass

ODD = {"animals": 5, "hand_size": 4, "dice": 3, "dice_faces": [[0, 0, 1], [4], range(5)]}


@pytest.mark.parametrize("given", [{}, ODD, {"dice": 7}, *({"preset": name} for name in PRESETS)])
@pytest.mark.parametrize("how", [{}, {"mode": "json"}, {"exclude_unset": True}])
def test_options_survive_a_dump(given, how):
    options = Options(**given)
    assert Options(**options.model_dump(**how)) == options


def test_keys_beside_a_preset_win_and_derived_values_follow():
    options = Options(preset=" Small", looks=None, dice=2, goal=None)
    assert (options.animals, options.looks, options.goal) == (3, None, 17)
    assert options.dice_faces == ((0, 1, 2),) * 2
    assert options.model_dump(exclude_unset=True) == {"preset": "small", "looks": None, "dice": 2}
    assert changed(options, preset="tiny").dice_faces == ((0, 1),) * 2
    assert changed(options, preset=None, num_players=4) == Options(dice=2, num_players=4)


def test_any_sequence_and_mapping_will_do():
    rates = {"hand": 9, "focus": 8, "glance": 7, "slip": 6}
    given = {"preset": "tiny", "memory": ["hazy", rates], "dice_faces": [[0], ["dog", "duck"]]}
    assert Options(**OmegaConf.create(given)) == Options(**given)


def test_dice_show_their_faces_and_slips_stay_in_play():
    rates = {"hand": 0, "focus": 0, "glance": 100, "slip": 100}
    batch = Batch(20_000, memory=rates, looks=(1, 1), **ODD)
    recall = view(batch.reset(0).observation)["dice_recalled"]
    assert recall.mean(0) == pytest.approx([0.6] * 5 + [0] * 4, abs=0.02)
    shares = (view(batch.state())["dice"][:, :3, None] == np.arange(5)).mean(0)
    expected = np.array([[2 / 3, 1 / 3, 0, 0, 0], [0, 0, 0, 0, 1], [0.2] * 5])
    assert shares == pytest.approx(expected, abs=0.012)


def test_a_deal_fits_the_material():
    batch = Batch(1, preset="tiny", memory="perfect", goal=0)
    deal = {"start": 0, "piles": [[1, 1, 0, 0], [0, 1, 0, 1]], "rolls": [[1, 1], [0, 1]]}
    seen = view(batch.reset(0, deal=deal).observation[0])
    assert seen["hand"][:2].tolist() == seen["dice_recalled"][:2].tolist() == [0, 2]
    for action in (1, 18, 1):
        seen = view(batch.step([action]).observation[0])
    assert seen["cards_left"][:2].tolist() == [4, 2]
    assert seen["dice_recalled"][:2].tolist() == [1, 1]
    with pytest.raises(DackelError, match=r"rolls\.0\.1: the rabbit"):
        batch.reset(0, deal={"rolls": [[0, 2]]})
    with pytest.raises(DackelError, match="a pile holds 4 cards"):
        batch.reset(0, deal={"piles": [[0, 0, 1, 2]] * 2})


@pytest.mark.parametrize("preset", ["tiny", "small", "large"])
def test_beliefs_are_calibrated(preset):
    batch = Batch(40_000, preset=preset)
    believed = beliefs(batch.reset(0).observation, batch.options)
    dice = view(batch.state())["dice"][:, : batch.options.dice]
    happened = (dice[..., None] == np.arange(9)).any(1)
    decile = np.minimum(believed * 10, 9).astype(int).ravel()
    count, gap = np.bincount(decile), np.bincount(decile, (believed - happened).ravel())
    assert np.abs(gap[count > 5000] / count[count > 5000]).max() < 0.02


@pytest.mark.parametrize("options", [{"preset": "small"}, ODD, ODD | {"glimpse": True}], ids=str)
def test_every_position_can_be_sampled(options):
    batch, rng = Batch(100, **options), np.random.default_rng(0)
    step = batch.reset(0)
    for _ in range(40):
        sampled = Batch.sample(step.observation, 1, 0, **options)
        assert np.array_equal(sampled.current.action_mask, step.action_mask)
        assert not view(sampled.state())["dice"][:, batch.options.dice :].any()
        step = batch.step(eager_to_pass(step.action_mask, rng))


def test_sampled_dice_follow_the_posterior():
    options = ODD | {"memory": {"hand": 0, "focus": 0, "glance": 50, "slip": 30}, "looks": (1, 1)}
    batch = Batch(60_000, **options)
    observations = batch.reset(0).observation
    alike = (view(observations)["dice_recalled"] == np.eye(9)[0]).all(1)
    sampled = Batch.sample(observations[alike.argmax()], 10_000, 1, **options)
    truth, drawn = (view(each.state())["dice"][:, :3] == 0 for each in (batch, sampled))
    assert drawn.mean(0) == pytest.approx(truth[alike].mean(0), abs=0.025)


@pytest.mark.parametrize("name", ["animals", "hand_size", "dice"])
def test_an_observation_without_its_options_is_refused(name):
    batch, rng = Batch(50, **{name: 5}), np.random.default_rng(0)
    step = batch.reset(0)
    for _ in range(0 if name == "animals" else 30):
        step = batch.step(any_legal(step.action_mask, rng))
    for read in (
        lambda: beliefs(step.observation),
        lambda: Batch.sample(step.observation, 1, 0),
        lambda: load("bayes").act(Turns(step.observation, step.action_mask, step.uniform)),
    ):
        with pytest.raises(DackelError, match=r"not of a game with .*give the options"):
            read()


@pytest.mark.parametrize("name", ["trusting", "racer", "bayes", "search,budget=16"])
@pytest.mark.parametrize("options", [{"preset": "small"}, ODD | {"goal": 7}], ids=str)
def test_scripted_agents_beat_random_play(name, options):
    summary = tournament([name], field="random", games=240, **options).summary
    assert summary["failures"] == []
    assert summary["agents"][0]["ci95"][0] > 1 / Options(**options).num_players


@pytest.mark.parametrize("name", ["random", "trusting", "racer"])
def test_a_yardsticks_probabilities_are_those_of_its_play(name):
    batch, rng = Batch(100), np.random.default_rng(0)
    batch.reset(0)
    for _ in range(60):
        step = batch.step(eager_to_pass(batch.current.action_mask, rng))
    agent, played = load(name), 0
    for uniform in (np.arange(500) + 0.5) / 500:
        turns = Turns(step.observation, step.action_mask, np.full(100, uniform))
        played += np.eye(23)[agent.act(turns)] / 500
    assert agent.probabilities(turns) == pytest.approx(played, abs=0.0021)

import numpy as np
import pytest

from dackel_env import Action, Batch, DackelError, beliefs, view
from playing import CAT, DUCK, any_legal, dealt, eager_to_pass, pile, play, roll


def free_dice(batch):
    """Whether one more card of each animal would find a die."""
    state, animals = view(batch.state()), np.arange(9)
    laid = (state["snake_animal"][..., None] == animals + 1).sum(1)
    return (state["dice"][..., None] == animals).sum(1) > laid


@pytest.mark.parametrize(
    "options",
    [{"memory": name} for name in ("perfect", "sharp", "average", "hazy")] + [{"glimpse": True}],
    ids=str,
)
def test_beliefs_are_calibrated_under_random_play(options):
    batch, rng = Batch(1024, **options), np.random.default_rng(0)
    step, sums = batch.reset(0), np.zeros((3, 10))
    for _ in range(250):
        believed = beliefs(step.observation).ravel()
        decile = np.minimum(believed * 10, 9).astype(int)
        sums += [np.bincount(decile, w, 10) for w in (None, believed, free_dice(batch).ravel())]
        step = batch.step(any_legal(step.action_mask, rng))
    count, believed, happened = sums[:, sums[0] >= 20_000]
    assert len(count) >= 3  # A perfect memory is sure, except during the hand look.
    assert np.abs((believed - happened) / count).max() < 0.02


def test_a_perfect_memory_is_certain():
    env = dealt({"piles": [pile(CAT)] * 3, "rolls": [roll(CAT, DUCK)]})
    play(env, CAT)
    expected = [0, 1, 0, 0, 0, 0, 0, 1, 0]
    assert beliefs(env.last()[0]["observation"]) == pytest.approx(expected, abs=1e-9)


def test_beliefs_follow_other_dice():
    batch = Batch(1, dice_faces=[range(6)] * 15)
    believed = beliefs(batch.reset(0).observation, batch.options)[0]
    assert believed == pytest.approx([1 - (5 / 6) ** 15] * 6 + [0] * 3)


def positions(count, moves, **options):
    batch, rng = Batch(count, **options), np.random.default_rng(0)
    batch.reset(0)
    for _ in range(moves):
        batch.step(eager_to_pass(batch.current.action_mask, rng))
    return batch


@pytest.mark.parametrize("glimpse", [False, True])
def test_every_phase_can_be_sampled_from_every_seat(glimpse):
    batch = positions(600, 110, autoreset=False, goal=10, glimpse=glimpse)
    for seat in range(3):
        views = batch.observe(seat)
        assert set(view(views)["phase"]) == {0, 1, 2, 3, 4}
        sampled = Batch.sample(views, 1, 0)
        assert np.array_equal(sampled.observe(0), views)
        to_move = batch.current.seat == seat
        assert np.array_equal(
            sampled.current.action_mask[to_move], batch.current.action_mask[to_move]
        )


def test_sampled_dice_follow_the_posterior():
    """Against those of many games in which a seat happened to recall the same."""
    options = {"memory": {"hand": 0, "focus": 0, "glance": 12, "slip": 30}, "looks": (1, 1)}
    batch = Batch(150_000, **options)
    observations = batch.reset(0).observation
    alike = (view(observations)["dice_recalled"] == np.eye(9)[CAT]).all(1)
    sampled = Batch.sample(observations[alike.argmax()], 20_000, 1, **options)
    truth, drawn = ((view(b.state())["dice"] == CAT) for b in (batch, sampled))
    assert drawn.mean(0) == pytest.approx(truth[alike].mean(0), abs=0.02)
    assert drawn.sum(1).mean() == pytest.approx(truth[alike].sum(1).mean(), abs=0.06)
    assert drawn.sum(1).mean() > truth.sum(1).mean() + 0.4


def test_hidden_things_are_drawn_afresh_by_seed():
    observation = positions(1, 3, looks=(2, 2)).current.observation[0]
    first, again, other = (Batch.sample(observation, 50, seed).state() for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    for name in ("dice", "hand", "pile", "special_pile", "dice_recalled"):
        assert len({row.tobytes() for row in view(first)[name]}) > 25


def test_a_forged_observation_is_refused_or_gives_a_sound_game():
    rng, refused = np.random.default_rng(0), 0
    for observation in positions(1000, 70).current.observation:
        for _ in range(rng.integers(1, 4)):
            observation[rng.integers(rng.choice([11, 61, 330]))] += rng.choice([-1, 1, 1, 2, 9])
        try:
            batch = Batch.sample(observation, 2, 0, max_rounds=2)
        except DackelError:
            refused += 1
            continue
        assert np.array_equal(batch.observe(0)[1], observation)
        while (batch.current.seat >= 0).any():
            batch.step(eager_to_pass(batch.current.action_mask, rng))
            assert batch.state().min() >= 0
    assert 500 < refused < 1000


def test_sampling_refuses_options_that_contradict_the_observation():
    observation = positions(1, 0).current.observation[0]
    for wrong in (
        {"num_players": 4},
        {"memory": "hazy"},
        {"looks": (1, 1)},
        {"specials": (1, 1, 1)},
    ):
        with pytest.raises(DackelError, match=r"observation"):
            Batch.sample(observation, 1, 0, **wrong)
    assert Batch.sample(observation, 1, 0).current.action_mask[0, Action.STOP]

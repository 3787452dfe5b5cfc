import numpy as np
import pytest

from dackel_agents import RecurrentAgent, Turns, episodes, load, transitions
from dackel_env import Batch, DackelError, Options, view

SHAPED = Options(num_players=3, glimpse=True, reward="shaped", goal=10, max_rounds=2)


def fresh(options=SHAPED, games=12, autoreset=False):
    batch = Batch(games, options, autoreset=autoreset)
    batch.reset(seed=4)
    return batch


def test_an_episode_is_a_seats_transitions_in_order():
    agents = ["racer", "trusting", "random"]
    played, chunks = episodes(fresh(), agents), list(transitions(fresh(), agents))
    names = ("observation", "action_mask", "action", "reward", "seat", "game_seed", "truncated")
    flat = {name: np.concatenate([getattr(chunk, name) for chunk in chunks]) for name in names}
    assert played.seat.tolist() == [0, 1, 2] * 12
    assert 0 < played.truncated.sum() < len(played)
    for row, valid in enumerate(played.valid):
        mine = (flat["seat"] == played.seat[row]) & (flat["game_seed"] == played.game_seed[row])
        assert played.truncated[row] == flat["truncated"][mine][-1]
        for name in names[:4]:
            assert np.array_equal(getattr(played, name)[row, valid], flat[name][mine])
            assert not getattr(played, name)[row, ~valid].any()


def test_a_batch_that_restarts_gives_the_next_whole_games_at_each_call():
    restarting, resting = fresh(autoreset=True), fresh()
    for _ in range(2):
        one, other = (episodes(batch, ["racer"] * 3) for batch in (restarting, resting))
        assert all(np.array_equal(value, vars(other)[name]) for name, value in vars(one).items())
        with pytest.raises(DackelError, match="every game is over"):
            episodes(resting, ["racer"] * 3)
        resting.reset()


def trusting_by_tally(state, turns):
    """Adds up the glimpses of a one-round game, and lets `trusting` play by that tally."""
    tally, calls = state
    observation = turns.observation.copy()
    seen, tally = view(observation), tally + turns.view["dice_recalled"]
    seen["dice_recalled"], seen["glimpse"] = tally, 0
    told = Turns(observation, turns.action_mask, turns.uniform)
    return (tally, calls + 1), 2 * load("trusting").probabilities(told)


@pytest.mark.parametrize("batch_size", [None, 5])
def test_a_recurrent_agent_keeps_seats_and_games_apart(batch_size):
    sizes, task = set(), Options(preset="memory-medium")

    def step(state, turns):
        sizes.add(len(turns))
        return trusting_by_tally(state, turns)

    agent = RecurrentAgent(step, (np.zeros(9, np.int8), 0), batch_size)
    mine, theirs = fresh(task, autoreset=True), fresh(task, autoreset=True)
    for _ in range(2):
        played = episodes(mine, [agent, agent])
        assert np.array_equal(played.action, episodes(theirs, ["trusting"] * 2).action)
    assert (sizes == {5}) == (batch_size == 5)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda state, turns: (state, -np.ones((len(turns), 23))), "probabilities, not logits"),
        (lambda state, turns: (state, ~turns.action_mask), "some weight on a legal action"),
        (lambda state, turns: (state[:, :1], turns.action_mask), r"state of shape \[\(2, 4\)\]"),
        (lambda state, turns: (state, np.ones(23)), r"policy of shape \(2, 23\)"),
        (lambda state, turns: (state + 0.5, turns.action_mask), "float64, but initial_state is"),
    ],
)
def test_a_wrong_answer_of_the_step_is_named(step, cause):
    with pytest.raises(DackelError, match=cause):
        RecurrentAgent(step, np.zeros(4, int)).act(Turns.from_batch(fresh(games=2)))

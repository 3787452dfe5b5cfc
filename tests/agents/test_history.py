import pickle

import numpy as np
import pytest

import dackel_agents
import dackel_env
from dackel_agents import Turns, choose, load
from dackel_env import Action, Batch, DackelError, Phase, view
from dackel_env._shared import history_of

FACE_DOWN = 23
SPECIALS = {"specials": (9, 4, 4), "max_rounds": 6}


class Scribe:
    """Notes the moves of one game by hand, and says what a seat knows of them."""

    def __init__(self):
        self.moves, self.turned_up = [], 0

    def note(self, seat, action, phase_after):
        self.moves.append((int(seat), int(action)))
        if phase_after != Phase.LAYING:
            self.turned_up = len(self.moves)

    def history(self, me, seats):
        def seen(number, seat, action):
            is_down = Action.HIDE_DOG <= action < Action.PASS and number >= self.turned_up
            return FACE_DOWN if is_down and seat != me else action

        return [[(s - me) % seats, seen(n, s, a)] for n, (s, a) in enumerate(self.moves)]


def unpadded(history):
    length = int((history[:, 0] >= 0).sum())
    assert (history[length:] == -1).all()
    return history[:length].tolist()


def turns_of(batch):
    step, rows = batch.current, np.flatnonzero(batch.current.seat >= 0)
    seen = step.observation[rows], step.action_mask[rows], step.uniform[rows]
    return Turns(*seen, rows, None, batch.options, history_of(batch, rows))


@pytest.mark.parametrize("autoreset", [True, False])
def test_a_batch_keeps_each_games_moves_through_pauses_and_restarts(autoreset):
    batch, rng = Batch(12, autoreset=autoreset, **SPECIALS), np.random.default_rng(0)
    batch.reset(seed=1)
    scribes, kept = [Scribe() for _ in range(12)], []
    for number in range(700):
        step, turns = batch.current, turns_of(batch)
        if number % 7 == 0:
            kept.append((turns, [scribes[g].history(step.seat[g], 3) for g in turns.slot]))
        actions = np.zeros(12, int)
        actions[turns.slot] = load("random").act(turns)
        moving = (rng.random(12) < 0.8) & (step.seat >= 0) & ((np.arange(12) > 0) | (number < 20))
        after = batch.step(actions, where=moving)
        for game in np.flatnonzero(moving):
            scribes[game].note(
                step.seat[game], actions[game], view(after.observation)["phase"][game]
            )
        restarted = rng.random(12) < np.r_[0, [0.005] * 11]
        if number % 50 == 0:
            restarted |= after.seat < 0
        batch.reset(where=restarted)
        for game in np.flatnonzero(restarted | after.terminated | after.truncated):
            scribes[game] = Scribe()
    # Read only now, long after the games have moved on.
    for turns, expected in kept:
        assert turns.history.dtype == np.int8
        assert list(map(unpadded, turns.history)) == expected
    assert any((turns.history == FACE_DOWN).any() for turns, _ in kept)
    # The game that waits for ever does not make the batch keep every step.
    assert len(pickle.dumps(batch._log)) < 12 * 500


def test_choose_gives_the_history():
    class Keeper:
        def act(self, turns):
            kept.append((turns, scribe.history(seat, 3)))
            return load("random").act(turns)

    env, kept = dackel_env.env(**SPECIALS), []
    for seed in (0, 1):
        env.reset(seed=seed)
        scribe = Scribe()
        for name in env.agent_iter():
            seat = env.possible_agents.index(name)
            env.step(action := choose(Keeper(), env))
            if action is not None:
                scribe.note(seat, action, view(env.state())["phase"])
    assert all(unpadded(turns.history[0]) == expected for turns, expected in kept)
    assert any((turns.history == FACE_DOWN).any() for turns, _ in kept)


def test_taken_games_go_on_as_their_originals():
    batch, agent = Batch(40, num_players=2), load("racer")
    step = batch.reset(seed=3, deal={"rolls": [[0, 3, 6] * 5] * 3})
    while not step.terminated.any():
        step = batch.step(agent.act(turns_of(batch)))
    rows = [int(step.terminated.argmax())] * 2 + [39, 5, 5]
    taken = batch.take(rows)
    for _ in range(80):
        for name in ("observation", "seat", "uniform", "rewards", "final_observation"):
            assert np.array_equal(getattr(taken.current, name), getattr(batch.current, name)[rows])
        assert np.array_equal(turns_of(taken).history, turns_of(batch).take(rows).history)
        for each in (batch, taken):
            each.step(agent.act(turns_of(each)))


@pytest.mark.parametrize("rows", [[], [4], [-1], [0.5], [[0]], [[0], [1, 2]], 1, [True] * 4, "01"])
def test_take_refuses_what_is_no_list_of_its_rows(rows):
    batch = Batch(4)
    batch.reset(seed=0)
    with pytest.raises(DackelError, match="row"):
        batch.take(rows)


def test_turns_made_by_hand_have_the_history_that_they_are_given():
    step = Batch(2).reset(seed=0)
    seen = step.observation, step.action_mask, step.uniform
    assert Turns(*seen).history is None
    history = [[[0, 21], [-1, -1]], [[0, 21], [0, 22]]]
    assert Turns(*seen, history=history).take([1]).history.tolist() == history[1:]
    for wrong in [history[:1], [[[0, 24]]] * 2, [[[5, 0]]] * 2, [1, 2]]:
        with pytest.raises(DackelError, match="history must"):
            Turns(*seen, history=wrong)


class Reader:
    """Plays at random, and holds each history to the snake that it sees."""

    read = 0

    def act(self, turns):
        for history, seen in zip(turns.history, turns.view, strict=True):
            laid = history[(history[:, 0] >= 0) & ~np.isin(history[:, 1], range(18, 23))]
            cards = int((seen["snake_seat"] > 0).sum())
            seats, actions = laid[len(laid) - cards :].T
            assert np.array_equal(seats + 1, seen["snake_seat"][:cards])
            animals = np.where(actions == FACE_DOWN, 9, actions % 9)
            assert np.array_equal(animals + 1, seen["snake_animal"][:cards])
            Reader.read += cards
        return load("random").act(turns)


def in_a_tournament():
    result = dackel_agents.tournament([Reader], field="random", games=6, **SPECIALS)
    assert result.summary["failures"] == []


def in_solo_games():
    games = dackel_agents.SoloVectorEnv(2, Reader, **SPECIALS)
    games.reset(seed=0)
    for _ in range(40):
        games.step(games.action_masks().argmax(1))


def in_transitions():
    batch, reader = Batch(3, autoreset=False, **SPECIALS), Reader()
    batch.reset(seed=0)
    list(dackel_agents.transitions(batch, [reader] * 3))


@pytest.mark.parametrize("play", [in_a_tournament, in_solo_games, in_transitions])
def test_agents_get_the_history_wherever_they_play(play):
    Reader.read = 0
    play()
    assert Reader.read > 100

"""The step behind `dackel_env.jax` takes any bytes and any action.

CI runs this folder with NUMBA_BOUNDSCHECK=1 too, where an index outside a field raises IndexError.
"""

import numpy as np
import pytest

from dackel_env import Batch, Options
from dackel_env._engine.game import GAME, GAME_FIELDS, records_of
from dackel_env._engine.guarded import Request, Response, step_guarded
from dackel_env._engine.kernels import WAIT
from dackel_env._shared import blank_game, games_in
from playing import any_legal, eager_to_pass

ROWS = 2000


def step(games, orders, seats, autoreset=False):
    rows = len(games)
    request = Request(
        seed=np.zeros((rows, 2), np.uint32),
        order=np.full(rows, orders, np.int32),
        autoreset=np.full(rows, autoreset),
        observer=np.full(rows, -1, np.int32),
    )
    response = Response(
        game=games.copy(),
        game_seed=np.empty((rows, 2), np.uint32),
        current_player=np.empty(rows, np.int32),
        observation=np.empty((rows, 330), np.int8),
        legal_action_mask=np.empty((rows, 23), bool),
        rewards=np.empty((rows, seats), np.float32),
        terminated=np.empty(rows, bool),
        truncated=np.empty(rows, bool),
    )
    step_guarded(blank_game(Options(num_players=seats)), request, response)
    return response


def real_games(seats, rng):
    batch = Batch(ROWS, num_players=seats, specials=(9, 9, 9))
    shown, last_steps = batch.reset(0), rng.integers(0, 150, ROWS)
    for number in range(150):
        shown = batch.step(eager_to_pass(shown.action_mask, rng), where=number < last_steps)
    return games_in(batch).copy()


def damage(games, rng, share):
    """Give a share of the fields random values, mostly at or within their bounds."""
    records = records_of(games)
    for name, field in GAME_FIELDS.items():
        if field.dtype is np.int8:
            values = rng.integers(0, field.high + 1, records[name].shape)
            values[rng.random(len(games)) < 0.3] = field.high
            values[rng.random(len(games)) < 0.2] = 0
            values[rng.random(len(games)) < 0.01] = rng.choice([-128, -1, field.high + 1, 127])
        else:
            limits = np.iinfo(field.dtype)
            values = rng.integers(limits.min, limits.max, records[name].shape, field.dtype)
        chosen = rng.random(len(games)) < share
        records[name][chosen] = values[chosen]


@pytest.mark.parametrize("seats", [2, 5])
@pytest.mark.parametrize("share", [0.03, 0.15, 0.5])
def test_damaged_games_are_played_within_their_own_bytes(seats, share):
    rng = np.random.default_rng(seats)
    games, played = real_games(seats, rng), 0
    damage(games, rng, share)
    for _ in range(40):
        masks = step(games, WAIT, seats).legal_action_mask
        orders = any_legal(masks, rng)
        response = step(games, orders, seats)
        backwards = step(games[::-1], orders[::-1], seats)
        for field, reversed_field in zip(response, backwards, strict=True):
            np.testing.assert_array_equal(field, reversed_field[::-1])
        assert ((response.current_player >= 0) & (response.current_player < seats)).all()
        played += (response.game != games).any(1).sum()
        games = response.game
    assert played > ROWS / 4


@pytest.mark.parametrize(
    "changes",
    [
        {"num_players": 2},
        {"turn": 3},
        {"start_seat": 3},
        {"specials": 9},
        {"specials_left": 27, "specials_used": 1},
        {"phase": 2, "snake_length": 50},
        {"dice": 9},
        {"drawn": -1},
    ],
    ids=str,
)
def test_a_game_that_would_index_past_an_array_counts_as_finished(changes):
    batch = Batch(1)
    batch.reset(0)
    game = games_in(batch).copy()
    assert not step(game, WAIT, 3).terminated
    for name, value in changes.items():
        records_of(game)[name] = value
    assert step(game, WAIT, 3).terminated


def test_zeros_and_random_bytes_stay_as_they_are_or_restart():
    rng = np.random.default_rng(0)
    games = rng.integers(-128, 128, (ROWS, GAME.itemsize), np.int8)
    games[0], games[1], games[2] = 0, 1, -1
    orders = rng.integers(0, 24, ROWS)
    response = step(games, orders, 3)
    assert (response.game == games).all()
    assert response.terminated.all()
    assert response.legal_action_mask.all()
    assert not response.rewards.any()
    assert not response.observation.any()
    restarted = step(games, orders, 3, autoreset=True).game
    assert not step(restarted, WAIT, 3).terminated.any()

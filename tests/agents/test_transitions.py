from collections import defaultdict
from itertools import islice

import numpy as np
import pytest

import dackel_env
from dackel_agents import choose, load, transitions
from dackel_env import Batch, DackelError

AGENTS = ["racer", "random", "bayes"]


def by_the_aec_loop(seed, options):
    """For each seat: what it saw, what it was paid since it last did, and what it then did."""
    env, agents, seen = dackel_env.env(**options), [*map(load, AGENTS)], defaultdict(list)
    env.reset(seed=seed)
    for name in env.agent_iter():
        seat = env.possible_agents.index(name)
        observed, reward, terminated, truncated, _ = env.last()
        action = None if terminated or truncated else choose(agents[seat], env)
        seen[seat].append((observed, reward, terminated, truncated, action))
        env.step(action)
    return seen


@pytest.mark.parametrize("options", [{"goal": 12, "reward": "shaped"}, {"max_rounds": 2}])
def test_transitions_are_what_each_seat_lives_through_in_the_aec_loop(options):
    batch, rows = Batch(3, autoreset=False, **options), defaultdict(list)
    batch.reset(seeds=[4, 5, 6])
    for chunk in transitions(batch, AGENTS):
        for row in range(len(chunk)):
            rows[chunk.game_seed[row], chunk.seat[row]].append((chunk, row))
    assert len(rows) == 9
    for (seed, seat), ours in rows.items():
        theirs = by_the_aec_loop(int(seed), options)[seat]
        for (chunk, row), now, then in zip(ours, theirs[:-1], theirs[1:], strict=True):
            for key in ("observation", "action_mask"):
                assert np.array_equal(getattr(chunk, key)[row], now[0][key])
                assert np.array_equal(getattr(chunk, f"next_{key}")[row], then[0][key])
            assert chunk.action[row] == now[4]
            assert chunk.reward[row] == pytest.approx(then[1])
            assert (chunk.terminated[row], chunk.truncated[row]) == then[2:4]


def test_a_batch_that_restarts_never_joins_two_games():
    batch = Batch(4, goal=17)
    batch.reset(seed=0)
    ends = defaultdict(list)
    for chunk in islice(transitions(batch, AGENTS), 300):
        for row in range(len(chunk)):
            assert chunk.seat[row] not in dict(ends[chunk.game_seed[row]])
            if chunk.terminated[row]:
                ends[chunk.game_seed[row]].append((chunk.seat[row], chunk.reward[row]))
    finished = [dict(each) for each in ends.values() if each]
    assert len(finished) > 8
    assert all(len(each) == 3 and sum(each.values()) == 0 for each in finished)


def test_wrong_use_is_refused():
    batch = Batch(2)
    step = batch.reset(seed=0)
    with pytest.raises(DackelError, match="each of 3 seats"):
        transitions(batch, ["racer"])
    chunks = transitions(batch, AGENTS)
    batch.step(step.action_mask.argmax(1))
    with pytest.raises(DackelError, match="from outside"):
        next(chunks)

"""Networks with a memory use it, and each seat of each game has its own."""

import numpy as np
import pytest

from dackel_agents import load, transitions
from dackel_env import Action, Batch, view
from dackel_train import train
from learning import learner_for, rollout_of
from playing import FIXTURES

# One die, seen once before laying begins, and a hand with both animals. Its card always discards,
# the other one never does, and without a memory the two look alike.
ONE_DIE = {
    "preset": "tiny",
    "glimpse": True,
    "memory": "perfect",
    "dice": 1,
    "hand_size": 4,
    "looks": (1, 2),
}


def share_of_right_openings(agent):
    batch = Batch(1000, autoreset=False, **ONE_DIE)
    batch.reset(seed=1)
    die = dict(zip(batch.current.game_seed, view(batch.state())["dice"][:, 0], strict=True))
    right = []
    for chunk in transitions(batch, [agent, agent]):
        opens = chunk.action_mask[:, Action.PASS] & ~view(chunk.observation)["laid"].any((1, 2))
        right.append([die[seed] for seed in chunk.game_seed[opens]] == chunk.action[opens])
    return np.concatenate(right).mean()


@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [("mlp", 0, 0.56), ("gru", 0.95, 1), ("lstm", 0.95, 1), ("transformer", 0.95, 1)],
)
def test_only_a_memory_lays_the_card_of_the_die_that_it_saw(tmp_path, kind, low, high):
    config = {
        "steps": 15_000,
        "env": ONE_DIE,
        "opponents": "random",
        "network": {"kind": kind, "inputs": "raw", "standardize": True, "width": 16},
        "ppo": {"games": 64, "rollout": 16, "minibatch": 256, "gae_lambda": 0.9}
        # Without much entropy, a network may settle on one card before its memory is of use.
        | {"entropy": 0.1, "learning_rate": 0.01},
        "evaluation": {"games": 2, "times": 1},
        "threads": 1,
    }
    agent = load(f"{train(config, tmp_path)},greedy=true")
    assert low <= share_of_right_openings(agent) <= high


def test_in_training_a_state_counts_the_decisions_of_one_seat_in_one_game(tiny):
    network = {"kind": f"{FIXTURES}/counting.py:Counter"}
    config = {"network": network, "env": {"goal": 17}, "opponents": ["self", "past", "racer"]}
    learner = learner_for(tiny | config)
    counts, games = {}, 0
    for _ in range(3):
        buffer, expected = rollout_of(learner), {}
        for row in buffer.rows:
            slot = buffer.slot[row]
            expected[row] = counts[slot] = 1 if buffer.first[row] else counts[slot] + 1
        for selection in buffer.minibatches(64, np.random.default_rng(0)):
            context = learner.model.evaluate(buffer, selection).context
            assert context[:, 0].tolist() == [expected[row] for row in selection.rows]
        games += buffer.first[buffer.rows].sum()
    assert games > 2 * len(counts)


@pytest.mark.parametrize("kind", ["gru", "lstm", "transformer"])
def test_in_play_a_game_is_the_same_alone_beside_others_and_after_others(tiny, tmp_path, kind):
    folder = train(tiny | {"steps": 1, "network": {"kind": kind, "width": 8}}, tmp_path)

    class Noting:
        def __init__(self):
            self.agent, self.chances = load(folder), {}

        def act(self, turns):
            chances = self.agent.probabilities(turns)
            self.chances |= dict(zip(turns.uniform, map(tuple, chances), strict=True))
            return chances.argmax(1)

    def play(agents, seeds):
        batch = Batch(len(seeds), autoreset=False, num_players=2, max_rounds=1)
        batch.reset(seeds=seeds)
        list(transitions(batch, agents))

    alone, shared = [Noting(), Noting()], Noting()
    play(alone, [7])
    play([shared, shared], [1, 2, 3])
    play([shared, shared], [5, 7, 6])
    for seat in alone:
        assert len(seat.chances) > 1
        assert seat.chances.items() <= shared.chances.items()

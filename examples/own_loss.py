"""A term of one's own in PPO's loss.

usage: python examples/own_loss.py [--full]
"""

import sys
import tempfile

import dackel_agents
import dackel_train


def self_imitation(batch):
    """Makes the decisions that turned out better than expected likelier still."""
    chosen = batch.log_probs.gather(1, batch.action[:, None])[:, 0]
    return -0.05 * (batch.advantage.clamp(min=0) * chosen).mean()


if __name__ == "__main__":
    is_full = "--full" in sys.argv
    config = {
        "steps": 2_000_000 if is_full else 20_000,
        "env": {"num_players": 2, "reward": "shaped"},
        "ppo": {"extra_loss": f"{__file__}:self_imitation"},
        "evaluation": {"games": 200, "times": 4},
        "threads": 1,
    }
    with tempfile.TemporaryDirectory() as folder:
        # The loss is no part of the agent, so this checkpoint holds no code and needs no trust.
        agent = {"imitator": dackel_train.train(config, folder, progress=True)}
        for field in ("random", "trusting"):
            games = 4000 if is_full else 100
            result = dackel_agents.tournament(agent, field=field, games=games, num_players=2)
            print(f"Against {field} it wins {result.summary['agents'][0]['win_share']:.1%}.")

"""An agent of one's own. It also runs as: dackel tournament examples/own_agent.py:Careful racer"""

import numpy as np

import dackel_agents
from dackel_env import Action, beliefs


class Careful:
    """Lays its safest card, as long as that is safe enough."""

    def __init__(self, threshold=0.8):
        self.threshold = threshold

    def act(self, turns):
        scores = np.zeros(turns.action_mask.shape)
        scores[:, : Action.HIDE_DOG] = beliefs(turns.observation, turns.options)
        scores[:, Action.PASS] = self.threshold
        scores[:, [Action.LOOK, Action.JOKER]] = 1
        return np.where(turns.action_mask, scores, -1).argmax(axis=1)


if __name__ == "__main__":
    result = dackel_agents.tournament([Careful, "random"], field="trusting", games=600)
    careful, random = result.summary["agents"]
    print(f"Among two trusting agents, Careful wins {careful['win_share']:.1%}.")
    assert careful["ci95"][0] > random["ci95"][1]

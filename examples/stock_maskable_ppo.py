"""sb3-contrib's MaskablePPO, unchanged, on the single-seat id, and then in a tournament."""

import gymnasium
from sb3_contrib import MaskablePPO

import dackel_agents
import dackel_env

env = gymnasium.make("dackel/DraufSolo-v0", opponents="trusting", num_players=2, reward="shaped")
model = MaskablePPO("MlpPolicy", env, n_steps=1024, n_epochs=4, seed=0).learn(4096)


class Trained:
    def act(self, turns):
        features = dackel_env.features(turns.observation)
        return model.predict(features, action_masks=turns.action_mask, deterministic=True)[0]


result = dackel_agents.tournament([Trained, "trusting"], games=200, num_players=2)
print({agent["name"]: agent["win_share"] for agent in result.summary["agents"]})
assert not result.summary["failures"]

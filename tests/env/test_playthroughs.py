"""These pin version 0. If one fails, the change needs a new version of the environment."""

import hashlib
import json
import re

import numpy as np
import pytest

import dackel_env
from dackel_env import Action, Batch
from playing import FIXTURES


def playthrough(header, actions):
    """Every move with a digest of all that was observed, and the table at each change of phase."""
    options = json.loads(header)
    seed = options.pop("seed")
    env, lines, phase = dackel_env.env(render_mode="ansi", **options), [header], None
    env.reset(seed=seed)
    for action in [*actions, None]:
        state = dackel_env.view(env.state())
        if state["phase"] != phase and (phase := state["phase"]) >= 2:
            seats = options["num_players"]
            for name in ("dice", "cards_left", "hand", "dice_recalled", "specials"):
                lines.append(
                    f"    {name}: {state[name][: None if name == 'dice' else seats].tolist()}"
                )
        arrays = [array for agent in env.agents for array in env.observe(agent).values()]
        digest = hashlib.sha256(np.concatenate([*arrays, env.state()])).hexdigest()[:8]
        lines.append(f"{digest} {env.agent_selection} {action or 'is done'}")
        if action:
            env.step(Action[action])
            if any(env.rewards.values()):
                lines.append(
                    f"    rewards: {[round(reward, 6) for reward in env.rewards.values()]}"
                )
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("name", ["two_seats", "five_seats_shaped", "glimpse"])
def test_a_golden_playthrough_repeats(name):
    text = (FIXTURES / "playthroughs" / f"{name}.txt").read_text()
    assert playthrough(text.splitlines()[0], re.findall(r"player_\d ([A-Z_]+)", text)) == text


def test_the_streams_of_seeds_and_of_agents_numbers_are_frozen():
    batch = Batch(3)
    first, following = batch.reset(7), batch.reset()
    assert first.game_seed.tolist() == [7, 456314371762628398, 13805276673640254404]
    assert following.game_seed.tolist() == [
        16722014424205070150,
        1218422077827608791,
        4423052749290782871,
    ]
    assert first.uniform.tolist() == [0.2707299270860337, 0.22337009031311916, 0.27655702183917974]

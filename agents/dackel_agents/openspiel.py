"""Our agents as OpenSpiel's bots, and its policies as our agents. This also registers the game."""

from typing import Any

import numpy as np

from dackel_env import DackelError
from dackel_env._base.checks import action_array, seed_or_fresh
from dackel_env.openspiel import DraufState, pyspiel  # type: ignore[attr-defined]

from ._core.turns import Turns
from ._evaluation.exploitability.openspiel_policy import PolicyAgent
from ._roster.build import agent_from

__all__ = ["AgentBot", "PolicyAgent"]


class AgentBot(pyspiel.Bot):  # type: ignore[misc]
    """Plays one seat of `python_dackel_drauf`. It sees what it would in the environment.

    An agent with a memory must be asked on each of its turns, even where it has no choice.

    Args:
        agent: An agent, or what `load` takes.
        seed: Fixes the numbers that the agent gets as `turns.uniform`.

    Example:
        >>> from dackel_agents.openspiel import AgentBot
        >>> from dackel_env.openspiel import load_game
        >>> from pyspiel import evaluate_bots
        >>> bots = [AgentBot("nash", seed=0), AgentBot("racer", seed=1)]
        >>> sum(evaluate_bots(load_game(preset="tiny").new_initial_state(), bots, 7))
        0.0
    """

    def __init__(self, agent: Any, seed: int | None = None) -> None:
        super().__init__()
        self._agent, self._rng = agent_from(agent), np.random.default_rng(seed_or_fresh(seed))

    def restart_at(self, state: Any) -> None:
        """Nothing to do: a state says whether this is the seat's first decision."""

    def step(self, state: Any) -> int:
        if not isinstance(state, DraufState) or state.current_player() < 0:
            raise DackelError("a bot needs a state of python_dackel_drauf with a seat to move")
        table, seat = state.table, state.current_player()
        moves = [move for notes in state.notes_of(seat) for move in notes.moves]
        first = all(who != seat for who, _ in moves)
        history = [((who - seat) % table.options.num_players, action) for who, action in moves]
        seen = state.view_of(seat)
        turns = Turns(
            *seen, self._rng.random(), seat, first, table.options, np.reshape(history, (-1, 2))
        )
        return int(action_array(self._agent.act(turns), 1)[0])

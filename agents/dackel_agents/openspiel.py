"""Our agents as OpenSpiel's bots, and its policies as our agents. Importing registers the game."""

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
    """An OpenSpiel bot that lets one of our agents play a seat of `python_dackel_drauf`.

    The agent gets the same observations as in the environment. One with a memory must be asked on
    each of its turns, even those with a single legal action.

    Args:
        agent: An agent, or a spec as `load` takes it.
        seed: The seed of the random numbers that the agent gets as `turns.uniform`.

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
        """Do nothing, since each state tells whether it is the seat's first decision."""

    def step(self, state: Any) -> int:
        if not isinstance(state, DraufState) or state.current_player() < 0:
            raise DackelError("a bot needs a state of python_dackel_drauf with a seat to move")
        table, seat = state.table, state.current_player()
        moves = [move for notes in state.notes_of(seat) for move in notes.moves]
        first = all(who != seat for who, _ in moves)
        history = [((who - seat) % table.options.num_players, action) for who, action in moves]
        turns = Turns(
            *state.view_of(seat),
            uniform=self._rng.random(),
            slot=seat,
            first=first,
            options=table.options,
            history=np.reshape(history, (-1, 2)),
            round=table.round,
        )
        return int(action_array(self._agent.act(turns), 1)[0])

"""Who plays Dackel drauf!: scripted, neural and search agents, and tournaments between them."""

import gymnasium as _gymnasium

from ._exact import Exploitability, exploitability
from ._replay.show import replay
from ._solo import SoloEnv, SoloVectorEnv
from ._specs.spec import load
from ._tournament.result import TournamentResult
from ._tournament.run import tournament
from ._transitions import Transitions, transitions
from ._turns import Agent, Turns, choose

__all__ = [
    "Agent",
    "Exploitability",
    "SoloEnv",
    "SoloVectorEnv",
    "TournamentResult",
    "Transitions",
    "Turns",
    "choose",
    "exploitability",
    "load",
    "replay",
    "tournament",
    "transitions",
]

# Without Gymnasium's wrappers, which would hide `action_masks`. The class checks the order itself.
_gymnasium.register(
    "dackel/DraufSolo-v0",
    entry_point="dackel_agents:SoloEnv",
    vector_entry_point="dackel_agents:SoloVectorEnv",
    order_enforce=False,
    disable_env_checker=True,
)

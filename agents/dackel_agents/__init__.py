"""Who plays Dackel drauf!: scripted, neural and search agents, and tournaments between them."""

from ._exact import Exploitability, exploitability
from ._replay.show import replay
from ._solo import SoloEnv, SoloVectorEnv
from ._solo.registration import register as _register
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

_register()

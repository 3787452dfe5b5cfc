"""Who plays Dackel drauf!: scripted, neural and search agents, and tournaments between them."""

from ._core.turns import Agent, Turns, choose
from ._evaluation.exploitability.measure import Exploitability, exploitability
from ._evaluation.position_scores import score_positions
from ._evaluation.positions import move_reward, positions
from ._evaluation.review import Review, review
from ._evaluation.tournament.result import TournamentResult
from ._evaluation.tournament.run import tournament
from ._play.participants.decisions import decisions
from ._play.participants.fit import fit_memory
from ._play.replay.show import register_display as _register_display
from ._play.replay.show import replay
from ._roster.build import load, mixture
from ._roster.judging import action_values, sample_worlds
from ._solo.episodes import Episodes, episodes
from ._solo.recurrent_agent import RecurrentAgent
from ._solo.registration import register as _register
from ._solo.single import SoloEnv
from ._solo.transitions import Transitions, transitions
from ._solo.vector import SoloVectorEnv
from ._text.agent import TextAgent

__all__ = [
    "Agent",
    "Episodes",
    "Exploitability",
    "RecurrentAgent",
    "Review",
    "SoloEnv",
    "SoloVectorEnv",
    "TextAgent",
    "TournamentResult",
    "Transitions",
    "Turns",
    "action_values",
    "choose",
    "decisions",
    "episodes",
    "exploitability",
    "fit_memory",
    "load",
    "mixture",
    "move_reward",
    "positions",
    "replay",
    "review",
    "sample_worlds",
    "score_positions",
    "tournament",
    "transitions",
]

_register()
_register_display()

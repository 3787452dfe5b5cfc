"""Knows a user's agent by its moves, since its code may read files that no digest covers."""

import itertools
from dataclasses import replace

from dackel_agents import load
from dackel_agents._code.hooks import digest_of
from dackel_agents._core.table import AgentError, Table
from dackel_agents._roster.spec import Spec
from dackel_env import Batch

from .._algorithms.torch_state import seeded
from .._config.sources import AGENT_KEYS, Sources, named_in
from .._config.training import TrainConfig

_GAMES, _MOVES = 16, 32


def with_moves(sources: Sources, config: TrainConfig) -> Sources:
    """Each own agent's identity gains `moves`, which is None unless it plays alike twice."""
    identities = dict(sources.identities)
    for key, spec in named_in(config).items():
        if (
            key.startswith(AGENT_KEYS)
            and isinstance(spec, Spec)
            and not sources.agents[spec].is_built_in
        ):
            first, second = (_moves_of(spec, sources, config) for _ in range(2))
            identities[key] = identities[key] | {"moves": first if first == second else None}
    return replace(sources, identities=identities)


def _moves_of(spec: Spec, sources: Sources, config: TrainConfig) -> str | None:
    with seeded(0):
        agents = [load("random"), *sources.seated(spec, config.env.num_players, 1)]
        table = Table(Batch(_GAMES, config.env, autoreset=False), agents)
        table.reset(0)
        try:
            played = list(itertools.islice(table.play_out(), _MOVES))
        except AgentError:
            return None  # The run will meet it too, in a game of its own to name.
    return digest_of([actions.tolist() for _, actions, _ in played])

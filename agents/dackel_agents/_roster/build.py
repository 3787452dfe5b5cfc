"""Builds agents that play in this process. Tournaments and runs pin theirs and build them later."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, cast

from dackel_env import DackelError, Options
from dackel_env._base.errors import brief
from dackel_env._base.settings import is_list

from .._core.mixture import Mixture
from .._core.turns import Agent
from .game import game_for
from .grammar import MIXTURE
from .pinned import PinnedAgent
from .seat_memory import with_memories
from .spec import AgentSource, Spec, can_be_seated_twice, is_agent, weight_of


def load(spec: AgentSource, **keywords: Any) -> Agent:
    """Build a new agent from its spec.

    Args:
        spec: A built-in name, a checkpoint, a run folder, `file.py:Class`, `module:Class`, a class,
            or a function that makes an agent. Files and modules run with your rights.
        **keywords: Keywords for the agent's class. They win over the spec's own `,key=value`.

    Example:
        >>> agent = load("search,base=trusting", budget=64)
    """
    return _pin(Spec.parse(spec).with_keywords(keywords)).build()


def mixture(members: Mapping[Any, float] | Sequence[Any]) -> Agent:
    """Build an agent that plays as one of its members, drawn anew for each game and seat.

    Args:
        members: A mapping from agents or specs to their weights, or a list for equal weights.

    Example:
        >>> mixed = mixture({"racer": 1, "random": 3})
        >>> round(exploitability(mixed, preset="tiny").exploitability, 5)
        0.51678
    """
    if not isinstance(members, Mapping) and not is_list(members):
        raise DackelError(f"a mixture takes a mapping or a list of agents, not {brief(members)}")
    pairs = members.items() if isinstance(members, Mapping) else [(each, 1) for each in members]
    weighted = [(each, weight_of(each, weight)) for each, weight in pairs]
    if weighted and all(isinstance(each, str | PathLike) for each, _ in weighted):
        spec = Spec(MIXTURE, mixed=tuple((Spec.parse(each), weight) for each, weight in weighted))
        agent = cast(Mixture, _pin(spec).build())
        agent.source = replace(spec, given=str(spec))
        return agent
    agents = [
        load(each.source) if isinstance(each, Mixture) and each.source else agent_from(each)
        for each, _ in weighted
    ]
    agent = Mixture(agents, [weight for _, weight in weighted])
    if all(not is_agent(each) or can_be_seated_twice(each) for each, _ in weighted):
        agent.source = partial(mixture, copy.copy(members))
    return agent


def agent_from(given: Any, threads: int = 1) -> Any:
    """Return `given` if it is an agent already, and else build the agent that it names."""
    return given if is_agent(given) else _pin(Spec.parse(given)).build(threads)


def seat_agents(options: Options, opponents: Any) -> tuple[Options, list[Agent | None]]:
    """Build the opponents of seat 0, and settle the game that they play.

    Args:
        options: The user's options. Networks fill in those that are left open.
        opponents: One agent for all other seats, or a list with one for each.

    Returns:
        The options with the opponents' memories, and an agent for each seat, with None for seat 0.
    """
    given = list(opponents) if is_list(opponents) else [opponents]
    given = [each.source or each if isinstance(each, Mixture) else each for each in given]
    pins = [None if is_agent(each) else _pin(Spec.parse(each), has_seat=True) for each in given]
    memories = [pin.spec.memory if pin else None for pin in pins]
    options = game_for(options, [pin or each for pin, each in zip(pins, given, strict=True)])
    others = options.num_players - 1
    if is_list(opponents) and len(given) != others:
        raise DackelError(f"{len(given)} opponents for {others} other seats")
    places = [place % len(given) for place in range(others)]
    agents: list[Agent | None] = [None]
    for place in places:
        agent = pin.build() if (pin := pins[place]) else given[place]
        agents.append(copy.deepcopy(agent) if any(agent is each for each in agents) else agent)
    return with_memories(options, [None, *(memories[place] for place in places)]), agents


def _pin(spec: Spec, has_seat: bool = False) -> PinnedAgent:
    return PinnedAgent.of(spec, may_import=True, has_seat=has_seat)

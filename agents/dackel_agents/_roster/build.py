"""Agents that play in this process. A job pins its agents first, and builds them in its workers."""

import copy
from dataclasses import replace
from typing import Any

from dackel_env import DackelError, Options
from dackel_env._base.settings import is_list

from .._core.turns import Agent
from .game import game_for
from .memory import split_memory, with_memories
from .pinned import PinnedAgent
from .spec import AgentSource, Spec, is_agent


def load(spec: AgentSource, **keywords: Any) -> Agent:
    """Make a new agent.

    Args:
        spec: A built-in name, a checkpoint, a run folder, `file.py:Class`, `module:Class`, a class,
            or a function that makes an agent. Files and modules run with your rights.
        **keywords: For the agent. They may also follow the spec, as `,key=value`.

    Example:
        >>> agent = load("search,base=trusting", budget=64)
    """
    parsed = Spec.parse(spec)
    return _pin(replace(parsed, keywords=parsed.keywords | keywords)).build()


def agent_from(given: Any, threads: int = 1) -> Any:
    """An agent as it is, and otherwise a new one."""
    return given if is_agent(given) else _pin(Spec.parse(given)).build(threads)


def seat_agents(options: Options, opponents: Any) -> tuple[Options, list[Agent | None]]:
    """The game that these opponents know, with their memories, and an agent for each seat but 0.

    `opponents` is one for all those seats, or a list with one for each.
    """
    given = list(opponents) if is_list(opponents) else [opponents]
    specs = [(None, None) if is_agent(each) else split_memory(Spec.parse(each)) for each in given]
    pins = [_pin(spec) if spec else None for spec, _ in specs]
    options = game_for(options, filter(None, pins))
    others = options.num_players - 1
    if is_list(opponents) and len(given) != others:
        raise DackelError(f"{len(given)} opponents for {others} other seats")
    places = [place % len(given) for place in range(others)]
    agents: list[Agent | None] = [None]
    for place in places:
        agent = pin.build() if (pin := pins[place]) else given[place]
        agents.append(copy.deepcopy(agent) if any(agent is each for each in agents) else agent)
    return with_memories(options, [None, *(specs[place][1] for place in places)]), agents


def _pin(spec: Spec) -> PinnedAgent:
    return PinnedAgent.of(spec, may_import=True)

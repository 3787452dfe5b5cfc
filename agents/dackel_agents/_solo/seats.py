"""Seats a user's list of agents at a batch, where one agent may hold several seats."""

from collections.abc import Sequence
from typing import Any

from dackel_env import Batch, DackelError
from dackel_env._base.errors import brief
from dackel_env._base.settings import is_list

from .._core.table import Table
from .._core.turns import Agent, Turns
from .._roster.build import agent_from
from .._roster.spec import AgentSource


def table_for(batch: Batch, agents: Sequence[Agent | AgentSource]) -> Table:
    """Return a table with one of `agents` in each seat. Specs among them are loaded."""
    seats = batch.options.num_players
    if not is_list(agents) or len(agents) != seats:
        raise DackelError(
            f"agents must be a list of one for each of {seats} seats: {brief(agents)}"
        )
    seated = [agent_from(each) for each in agents]
    for seat, agent in enumerate(seated.copy()):
        if sum(agent is other for other in agents) > 1:
            seated[seat] = _InSeat(agent, seat * len(batch))
    return Table(batch, seated)


class _InSeat:
    """Gives an agent other slots for this seat, so that its memory keeps the seats apart."""

    def __init__(self, agent: Agent, first_slot: int) -> None:
        self._agent, self._first_slot = agent, first_slot

    def act(self, turns: Turns) -> Any:
        turns.slot = turns.slot + self._first_slot
        return self._agent.act(turns)

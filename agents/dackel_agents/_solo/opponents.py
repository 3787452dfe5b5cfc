"""The agents in the other seats."""

import copy
import pickle
from typing import Any, Self

from dackel_env import DackelError
from dackel_env._base.settings import is_list

from .._code.pickles import dumps
from .._core.turns import Agent
from .._roster.spec import load


class Seating(list[Agent | None]):
    """None for the learner, and then its opponents. A pickle takes their code along."""

    @classmethod
    def of(cls, opponents: Any, count: int) -> Self:
        """Each seat gets an instance of its own."""
        given = list(opponents) if is_list(opponents) else [opponents] * count
        if len(given) != count:
            raise DackelError(f"{len(given)} opponents for {count} other seats")
        seating = cls([None])
        for each in given:
            agent = (
                each() if isinstance(each, type) else each if hasattr(each, "act") else load(each)
            )
            is_seated = any(agent is other for other in seating)
            seating.append(copy.deepcopy(agent) if is_seated else agent)
        return seating

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (dumps(list(self)),)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return type(self)(copy.deepcopy(agent, memo) for agent in self)


def _unpickled(content: bytes) -> Seating:
    return Seating(pickle.loads(content))

"""The agents in the other seats."""

import copy
import pickle
from typing import Any, Self

from .._code.pickles import dumps
from .._core.turns import Agent


class Opponents(list[Agent | None]):
    """None for the learner, and then its opponents. A pickle takes their code along."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (dumps(list(self)),)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return type(self)(copy.deepcopy(agent, memo) for agent in self)


def _unpickled(content: bytes) -> Opponents:
    return Opponents(pickle.loads(content))

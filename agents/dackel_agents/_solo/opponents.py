"""The list of agents in a Gymnasium environment, which can be pickled with their code."""

import copy
import pickle
from typing import Any, Self

from .._code.pickles import dumps
from .._core.turns import Agent


class Opponents(list[Agent | None]):
    """Holds None for the learner's seat, and then the opponents. A pickle includes their code."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (dumps(list(self)),)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return type(self)(copy.deepcopy(agent, memo) for agent in self)


def _unpickled(content: bytes) -> Opponents:
    return Opponents(pickle.loads(content))

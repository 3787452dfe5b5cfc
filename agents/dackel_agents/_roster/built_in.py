"""The agents that a spec can name without a file, such as `racer` and `champion`."""

from collections.abc import Callable

from .._core.turns import Agent
from .._neural.checkpoint import SHIPPED
from .._scripted.bayes import Bayes
from .._scripted.yardsticks import Racer, Random, Trusting
from .._search.agent import Search
from .._solver.nash import Nash
from .._text.llm import llm

CLASSES: dict[str, Callable[..., Agent]] = {
    "random": Random,
    "trusting": Trusting,
    "racer": Racer,
    "bayes": Bayes,
    "search": Search,
    "nash": Nash,
    "llm": llm,
}
BUILT_IN = (*CLASSES, *SHIPPED)

"""Adapts a learner on the public contract to a run, and checks all that it returns."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from torch import nn

from dackel_agents._code.blame import blamed, described
from dackel_agents._neural.checkpoint import mixed
from dackel_agents._neural.compiled import Weights
from dackel_agents._neural.modules import Network, arrays_of
from dackel_agents._neural.nested import flattened, unflattened
from dackel_agents._neural.policy import Forward
from dackel_env import DackelError
from dackel_env._base.errors import brief

from .._config.sources import Sources
from .._config.streams import UPDATES, WEIGHTS, stream_seed
from .._config.training import TrainConfig
from .contract import EVALUATION_PREFIXES, RUN_COLUMNS, Sections
from .live import LiveForward
from .setup import Setup, as_number, networks_in
from .torch_state import device_of, seeded, threads

_METHODS = ("iterate", "state_dict", "load_state_dict")
# A metric's name must match this, so that it needs no quotes in CSV and is never a formula.
_COLUMN = re.compile(r"\w[\w ./-]*")


class AnyLearner:
    """Wraps NFSP, PSRO, R-NaD or a user's class, and seeds every call of it."""

    def __init__(self, kind: Callable[..., Any], config: TrainConfig, sources: Sources) -> None:
        self._config, self._hook = config, sources.hooks.get("algorithm.kind")
        self._who = f"the algorithm {self._hook or config.algorithm.kind}"
        self.architecture = sources.architecture(config)
        self.steps = self.updates = self.games_played = 0
        if (initial := sources.initial()) and (ours := self._input_scale()):
            ours["standard"][:] = initial.architecture.encoder.standard
        keywords = self._keywords_for(kind)
        self._checked = Network(self.architecture, device_of(config))
        entered = self._hook.code.entered() if self._hook else nullcontext()
        with self._calling("__init__", WEIGHTS), entered:
            self._learner = kind(Setup(config, self._checked, initial), **keywords)
        for name in _METHODS:
            if not callable(getattr(self._learner, name, None)):
                raise DackelError(
                    f"{self._who} has no method {name}; expected {', '.join(_METHODS)}"
                )
        self._require_fitting_policy()

    def rehearse(self) -> None:
        """Do nothing, since the run's own first updates check this learner."""

    def iterate(self) -> dict[str, float]:
        with self._calling("iterate", UPDATES, self.updates):
            result = self._learner.iterate()
        logged = self._numbers_in(result)
        if not all(x.isfinite().all() for each in self._members() for x in each.parameters()):
            raise FloatingPointError(f"the weights are not finite after {self.steps:,} steps")
        self.steps, self.updates = self.steps + int(logged.pop("decisions")), self.updates + 1
        self.games_played += int(logged.pop("games", 0))
        return logged

    def weights(self) -> Weights:
        return mixed([(arrays_of(each), share) for each, share in self._members().items()])

    def policy(self) -> Forward:
        return LiveForward(self._checked, [*self._members()][-1])

    def state(self) -> Sections:
        with self._calling("state_dict", WEIGHTS):
            state = self._learner.state_dict()
        try:
            return {"learner": flattened(state), "inputs": self._input_scale()}
        except DackelError as error:
            raise DackelError(f"{self._who}, from state_dict: {error}") from None

    def restore(self, state: Sections) -> None:
        for name, ours in self._input_scale().items():
            ours[:] = state["inputs"][name]
        stored = unflattened(state["learner"])
        with self._calling("load_state_dict", WEIGHTS):
            self._learner.load_state_dict(stored)

    def _keywords_for(self, kind: Callable[..., Any]) -> dict[str, Any]:
        """Convert `algorithm.options` to the constructor's annotated types, as 1e6 to an int."""
        keywords, signature = dict(self._config.algorithm.options), inspect.signature(kind)
        try:
            signature.bind(None, **keywords)
        except TypeError as error:
            known = ", ".join([*signature.parameters][1:]) or "none"
            raise DackelError(
                f"{self._who} is built with setup and its options ({known}): {error}"
            ) from None
        for key in keywords.keys() & signature.parameters.keys():
            try:
                # If pydantic does not know the annotated type, the value is passed on as it is.
                with suppress(PydanticUserError):
                    adapter = TypeAdapter(signature.parameters[key].annotation)
                    keywords[key] = adapter.validate_python(keywords[key])
            except ValidationError as error:
                reason = f"{error.errors()[0]['msg']} (got {brief(keywords[key])})"
                raise DackelError(f"algorithm.options.{key}: {reason}") from None
        return keywords

    def _input_scale(self) -> dict[str, Any]:
        """Return the means and scales of `network.standardize` as a section of the state."""
        standard = self.architecture.encoder.standard
        return {} if standard is None else {"standard": standard}

    def _members(self) -> dict[nn.Module, float]:
        with self._calling("policy", WEIGHTS):
            policy = getattr(self._learner, "policy", None)
        return networks_in(policy, f"the policy of {self._who}")

    def _require_fitting_policy(self) -> None:
        expected = self._checked.module.state_dict().keys()
        for member in self._members():
            if names := member.state_dict().keys() ^ expected:
                raise DackelError(
                    f"the policy of {self._who} differs from {self.architecture.name} in "
                    f"{min(names)}; expected a module from setup.new_network()"
                )

    def _numbers_in(self, result: object) -> dict[str, float]:
        """Check what `iterate` returned, and convert its values to floats."""
        who = f"{self._who}, from iterate, returned"
        if not isinstance(result, Mapping) or "decisions" not in result:
            raise DackelError(f'{who} {described(result)}; expected a dict with "decisions"')
        numbers = {}
        for name, value in result.items():
            number, least = as_number(value), {"decisions": 1, "games": 0}.get(name)
            if not isinstance(name, str) or not _COLUMN.fullmatch(name):
                raise DackelError(f"{who} the key {brief(name)}; expected letters, digits and _./-")
            if least is None and (name in RUN_COLUMNS or name.startswith(EVALUATION_PREFIXES)):
                raise DackelError(f"{who} {name}, which is one of the run's own columns")
            if number is None:
                raise DackelError(f"{who} {described(value)} as {name}; expected one number")
            if least is not None and not (number >= least and number.is_integer()):
                raise DackelError(
                    f"{who} {number:g} {name}; expected a whole number from {least} up"
                )
            numbers[name] = number
        return numbers

    @contextmanager
    def _calling(self, method: str, *purpose: int) -> Iterator[None]:
        """Set the seed and threads for a call of the learner, and name it in any error."""
        config, who = self._config, f"{self._who}, in {method},"
        with (
            seeded(stream_seed(config.seed, *purpose), device_of(config)),
            threads(config.threads),
            blamed(who, building=method == "__init__") if self._hook else nullcontext(),
        ):
            yield

"""Builds a network's torch module, and checks the shapes of all that it returns."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from dackel_env import DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS

from ..._code.blame import blamed, described
from ..architecture import Architecture
from .feedforward import AnimalNetwork, MlpNetwork
from .recurrent import GruNetwork, LstmNetwork, TransformerNetwork
from .state import arrays_of, load_arrays

_FOR_ANY_INPUTS = {
    "mlp": MlpNetwork,
    "gru": GruNetwork,
    "lstm": LstmNetwork,
    "transformer": TransformerNetwork,
}


class Network:
    """A newly built module with checked calls. Its weights come from torch's global generator."""

    def __init__(self, architecture: Architecture, device: torch.device | str = "cpu") -> None:
        self.architecture, self.device = architecture, torch.device(device)
        self.module = _build(architecture).to(device).eval()
        self._is_own, self._context_size = architecture.own_class is not None, None
        with torch.no_grad():
            state = self.initial_state(2)
            # A first pass shows the context's width, and gives lazy layers their shapes.
            inputs = torch.full((2, architecture.encoder.size), 0.5, device=device)
            self._context_size = self.step(inputs, state)[1].shape[1]
        if self._is_own:
            with blamed(f"{architecture.name} cannot be stored: its state_dict"):
                arrays_of(self.module)
        self.has_memory = state is not None
        self.has_sequences = hasattr(self.module, "forward_sequence")

    @property
    def context_size(self) -> int:
        assert self._context_size is not None
        return self._context_size

    def initial_state(self, rows: int) -> Tensor | None:
        with blamed(f"{self.architecture.name}, in initial_state,"):
            state = getattr(self.module, "initial_state", lambda _: None)(rows)
        if state is None:
            return None
        if not isinstance(state, Tensor) or state.shape[:1] != (rows,):
            expected = f"one tensor of shape ({rows}, …); stack its parts along a later axis"
            raise self._wrong_result(f"from initial_state({rows})", state, expected)
        return state.to(self.device)

    def step(self, inputs: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
        """Map rows × inputs to the logits, the context and the next hidden state."""
        return self._checked("forward", self.module, inputs, state)

    def sequence(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """Map time × rows × inputs to the logits, the context and the last hidden state."""
        return self._checked("forward_sequence", self.module.forward_sequence, inputs, state)

    def _checked(
        self, method: str, call: Any, inputs: Tensor, state: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        rows = tuple(inputs.shape[:-1])
        with blamed(f"{self.architecture.name}, in {method} of inputs {tuple(inputs.shape)},"):
            # A user's module gets a copy, so that in-place edits cannot spoil the training data.
            result = call(inputs.clone() if self._is_own else inputs, state)
        if not isinstance(result, tuple | list) or len(result) != 3:
            raise self._wrong_result(f"from {method}", result, "(logits, context, state)")
        logits, context, after = result
        self._require("logits", logits, (*rows, ACTIONS))
        width = self._context_size
        if width is None and isinstance(context, Tensor) and context.ndim:
            width = context.shape[-1]
        self._require("context", context, (*rows, "width" if width is None else width))
        if state is None and after is not None:
            raise self._wrong_result("as its state", after, "None, since it has no initial_state")
        if state is not None and (not isinstance(after, Tensor) or after.shape != state.shape):
            raise self._wrong_result(
                "as its state", after, f"{described(state)}, as from initial_state"
            )
        return logits, context, after

    def _require(self, part: str, value: object, shape: tuple[object, ...]) -> None:
        if not isinstance(value, Tensor) or value.shape != shape or value.dtype != torch.float32:
            expected = f"a float32 tensor of shape ({', '.join(map(str, shape))})"
            raise self._wrong_result(f"as its {part}", value, expected)

    def _wrong_result(self, where: str, value: object, expected: str) -> DackelError:
        return DackelError(
            f"{self.architecture.name} returned {described(value)} {where}; expected {expected}"
        )


def network_with(
    architecture: Architecture, weights: Mapping[str, Array], device: torch.device | str = "cpu"
) -> Network:
    """Build a network and load these weights into it."""
    with torch.random.fork_rng(devices=[]):  # Keep the caller's random state.
        torch.default_generator.manual_seed(0)
        network = Network(architecture, device)
    load_arrays(network.module, weights, architecture.name)
    return network


def _build(architecture: Architecture) -> nn.Module:
    spec, inputs = architecture.spec, architecture.encoder.size
    if spec.kind == "animals":
        return AnimalNetwork(spec.width, spec.animal_width, spec.gru)
    if not architecture.own_class:
        shipped: nn.Module = _FOR_ANY_INPUTS[spec.kind](inputs, spec.width, **spec.keywords)
        return shipped
    own_class = architecture.own_class.load()
    arguments = ", ".join([str(inputs), *(f"{k}={v!r}" for k, v in spec.keywords.items())])
    with (
        blamed(f"{architecture.name}({arguments})", building=True),
        architecture.own_class.code.entered(),
    ):
        module = own_class(inputs, **spec.keywords)
    if not isinstance(module, nn.Module):
        raise DackelError(f"{architecture.name} is {described(module)}; expected a torch.nn.Module")
    return module

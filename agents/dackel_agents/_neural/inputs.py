"""Turns observations into a network's inputs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dackel_env import Batch, DackelError, Options, features
from dackel_env._base.arrays import Array
from dackel_env._jit.compiler import kernel
from dackel_env._shared import VIEW_HIGH, features_space

from .._code.blame import blamed, described
from .._code.hooks import Hook
from .derived import DERIVED, derive
from .policy import sample

# A user's input function is tried on this many rows. Few have 7 inputs, so swapped axes show.
_TRIAL_ROWS = 7
# Inputs are standardized over _MOVES moves of _GAMES random games. Each is scaled so that its
# range there is at most _REACH, which keeps a rare input from becoming huge.
_GAMES, _MOVES, _REACH = 256, 64, 4
_RAW_DIVISORS = VIEW_HIGH.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Encoder:
    """Computes `size` inputs per observation: `derived`, `raw`, or with a user's function."""

    source: str | Hook
    size: int
    standard: Array | None = None
    """Shape 2 × size: the mean to subtract from each input, and the factor to scale it by."""

    @classmethod
    def of(cls, source: str | Hook, options: Options) -> Self:
        if isinstance(source, str):
            return cls(source, DERIVED if source == "derived" else features_space().shape[0])
        trial = Batch(_TRIAL_ROWS, options).reset(0).observation
        return cls(source, _own_inputs(source, trial, options, None).shape[1])

    def standardized(self, options: Options) -> Self:
        """Return an encoder whose inputs have mean 0 and a spread near 1 in seeded random play."""
        batch = Batch(_GAMES, options)
        step, inputs = batch.reset(0), np.empty((_MOVES, _GAMES, self.size), np.float32)
        for move in inputs:
            self.encode(step.observation, options, move)
            step = batch.step(sample(step.action_mask.astype(np.float64), step.uniform))
        rows = inputs.reshape(-1, self.size).astype(np.float64)
        spread = np.maximum(rows.std(0), np.ptp(rows, axis=0) / _REACH)
        factor = 1 / np.where(np.ptp(rows, axis=0) > 0, spread, 1)
        return replace(self, standard=np.array([rows.mean(0), factor], np.float32))

    def encode(self, observations: Array, options: Options | None, inputs: Array) -> None:
        """Fill `inputs`, float32 and rows × size, from observations that were already checked."""
        if self.source == "raw" and self.standard is not None:
            _standardize_raw(observations, _RAW_DIVISORS, self.standard, inputs)
            return
        if isinstance(self.source, Hook):
            inputs[:] = _own_inputs(self.source, observations, options, self.size)
        elif self.source == "derived":
            derive(observations, options, inputs)
        else:
            inputs[:] = features(observations)
        if self.standard is not None:
            inputs -= self.standard[0]
            inputs *= self.standard[1]


@kernel
def _standardize_raw(observations: Array, divisors: Array, standard: Array, inputs: Array) -> None:
    """Compute `features` and standardize them in one pass, which rounds as the separate ones do."""
    mean, factor = standard[0], standard[1]
    for row in range(len(inputs)):
        seen, out = observations[row], inputs[row]
        for at in range(len(out)):
            out[at] = (np.float32(seen[at]) / divisors[at] - mean[at]) * factor[at]


def _own_inputs(
    hook: Hook, observations: Array, options: Options | None, size: int | None
) -> Array:
    """Call a user's input function, and check the shape and values that it returns."""
    function, who, rows = hook.load(), f"network.inputs {hook}", len(observations)
    with blamed(who):
        inputs = function(observations.copy(), options)
    is_matrix = isinstance(inputs, np.ndarray) and inputs.ndim == 2 and inputs.dtype.kind in "biuf"
    if not is_matrix or inputs.shape != (rows, size or inputs.shape[1] or 1):
        raise DackelError(
            f"{who} returned {described(inputs)} for {rows} observations; "
            f"expected a float32 array of shape ({rows}, {size or 'inputs'})"
        )
    with np.errstate(over="ignore"):
        rounded: Array = inputs.astype(np.float32, copy=False)
    if not (finite := np.isfinite(rounded).all(0)).all():
        raise DackelError(
            f"{who} returned NaN or infinity in column {finite.argmin()}; expected finite numbers"
        )
    return rounded

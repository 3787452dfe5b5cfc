"""Checks that a run with a user's code can be stored and resumed, before its folder is made.

PPO is checked on a small copy of the run. Any other learner chooses the size of its updates
itself, so the check uses the run's own first two updates, and repeats only the second.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dackel_agents._neural.agent import for_play
from dackel_agents._neural.architecture import Architecture
from dackel_agents._neural.checkpoint import Checkpoint, read_checkpoint, save_checkpoint
from dackel_agents._neural.compiled import Weights
from dackel_agents._neural.policy import Forward, sample
from dackel_env import Batch, DackelError, Options
from dackel_env._base.arrays import Array

from .._algorithms.contract import Algorithm, Sections, Storable, timed_update
from .._algorithms.factory import new_algorithm
from .._algorithms.torch_state import device_of, threads
from .._config.sources import Sources
from .._config.training import TrainConfig
from .metrics import Row
from .resume import progress_of, read_progress, restore, save_progress

_GAMES, _MOVES = 64, 16
# By device: two passes of one network may differ by this share of their largest output, through
# rounding. A GPU may multiply with only ten bits of precision.
_ROUNDING = {"cpu": 1e-4, "cuda": 1e-2}

# The metrics of an update, and the learner as it was after that update.
Update = tuple[Row, Storable]


class _Snapshot:
    """A learner's weights and state at one moment, which stay while the learner goes on."""

    def __init__(self, learner: Algorithm) -> None:
        self.architecture = learner.architecture
        self.steps, self.updates = learner.steps, learner.updates
        self.games_played = learner.games_played
        self._weights, self._state = learner.weights(), learner.state()

    def weights(self) -> Weights:
        return self._weights

    def state(self) -> Sections:
        return self._state


def rehearse(
    learner: Algorithm, config: TrainConfig, sources: Sources
) -> tuple[Storable, list[Update]]:
    """Check a new run. Returns its untrained learner, and the updates that it has made already."""
    if sources.is_built_in:
        return learner, []
    if config.is_ppo:
        new_algorithm(config.for_rehearsal(with_opponents=True), sources).rehearse()
        # An opponent that plays differently after a resume is still worth training against.
        if sources.hooks:
            small = config.for_rehearsal(with_opponents=False)
            with threads(1):
                _check_first_updates(new_algorithm(small, sources), small, sources)
        return learner, []
    if not sources.hooks:
        return learner, []
    untrained = _Snapshot(learner)
    return untrained, _check_first_updates(learner, config, sources)


def _check_first_updates(learner: Algorithm, config: TrainConfig, sources: Sources) -> list[Update]:
    """Make two updates, and require that a learner resumed after the first repeats the second."""
    device = device_of(config).type
    updates: list[Update] = [(timed_update(learner), _Snapshot(learner))]
    resumed, is_repeated = new_algorithm(config, sources), True
    with tempfile.TemporaryDirectory(prefix="dackel-") as scratch:
        saved = Path(scratch, "resume")
        save_progress(saved, progress_of(updates[0][1], 0, []))
        restore(resumed, read_progress(saved))
        # A run of one update never resumes, and torch does not promise the same bits on a GPU.
        if learner.steps < config.steps and device == "cpu":
            updates.append((timed_update(learner), learner))
            resumed.iterate()
            is_repeated = _outcome_of(resumed) == _outcome_of(learner)
        with threads(1):
            _require_same_when_stored(
                resumed, config.env, Path(scratch, "checkpoint"), _ROUNDING[device]
            )
    if not is_repeated:
        code = " and ".join(f"{key} {hook}" for key, hook in sources.hooks.items())
        raise DackelError(
            f"with {code}, a resumed run learns other weights than an unbroken one; expected all "
            "that changes to be in a state_dict, and all random numbers to come from the global "
            "generators of torch, NumPy or Python"
        )
    return updates


def _outcome_of(learner: Algorithm) -> tuple[int, dict[str, bytes]]:
    return learner.steps, {name: each.tobytes() for name, each in learner.weights().items()}


def _require_same_when_stored(
    learner: Algorithm, options: Options, path: Path, rounding: float
) -> None:
    """Require that the network gives the same outputs once it is rebuilt from its checkpoint.

    Reading a checkpoint imports its code anew, as another process would.
    """
    architecture = learner.architecture
    save_checkpoint(path, Checkpoint(architecture, learner.weights(), options, {}))
    live = dict(_outputs(architecture, learner.policy(), options))
    try:
        stored = read_checkpoint(path.read_bytes(), "its checkpoint").members()[-1][0]
        rebuilt = dict(_outputs(stored.architecture, for_play(stored), options))
    except DackelError as error:
        raise DackelError(f"{architecture.name} cannot be rebuilt once stored: {error}") from error
    for (part, move), values in live.items():
        if np.abs(rebuilt[part, move] - values).max() > rounding * np.abs(values).max():
            is_input = part == "inputs"
            who = f"network.inputs {architecture.encoder.source}" if is_input else architecture.name
            raise DackelError(
                f"{who} gives other {part} once it is stored and rebuilt; expected all that it has "
                "drawn or learned to be a tensor or an array among the network's attributes"
            )


def _outputs(
    architecture: Architecture, forward: Forward, options: Options
) -> Iterator[tuple[tuple[str, int], Array]]:
    """Yield the network's inputs and outputs at each move of some fixed random games."""
    batch, encoder = Batch(_GAMES, options), architecture.encoder
    step, state = batch.reset(0), forward.initial_state(_GAMES)
    for move in range(_MOVES):
        inputs = np.empty((_GAMES, encoder.size), np.float32)
        encoder.encode(step.observation, options, inputs)
        yield ("inputs", move), inputs
        logits, context, state = forward(inputs, state, step.action_mask)
        yield ("logits", move), logits[step.action_mask]
        if architecture.own_class:  # The logits of an output layer of zeros would hide a change.
            yield ("outputs", move), context.copy()
        step = batch.step(sample(step.action_mask.astype(np.float64), step.uniform))

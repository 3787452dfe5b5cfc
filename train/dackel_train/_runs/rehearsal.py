"""Before a run with a user's code begins, a small copy shows that it can be stored and resumed."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dackel_agents._neural.agent import for_play
from dackel_agents._neural.architecture import Architecture
from dackel_agents._neural.checkpoint import Checkpoint, read_checkpoint, save_checkpoint
from dackel_agents._neural.policy import Forward, sample
from dackel_env import Batch, DackelError, Options
from dackel_env._base.arrays import Array

from .._algorithms.contract import Algorithm
from .._algorithms.factory import new_algorithm, on_trial
from .._algorithms.torch_state import threads
from .._config.sources import Sources
from .._config.training import TrainConfig
from .resume import progress_of, read_progress, restore, save_progress

_GAMES, _MOVES = 64, 16
# Two passes of one network may differ by this share of their largest output, through rounding.
_ROUNDING = 1e-4


def rehearse(config: TrainConfig, sources: Sources) -> None:
    """An opponent is only tried. One that plays otherwise after a resume is still worth having."""
    if not sources.is_built_in:
        new_algorithm(on_trial(config, with_opponents=True), sources).rehearse()
    if not sources.hooks:
        return
    config = on_trial(config, with_opponents=False)
    with tempfile.TemporaryDirectory(prefix="dackel-") as scratch, threads(1):
        (unbroken := new_algorithm(config, sources)).iterate()
        _require_same_when_stored(unbroken, config.env, Path(scratch, "checkpoint"))
        save_progress(saved := Path(scratch, "resume"), progress_of(unbroken, 0, []))
        unbroken.iterate()
        restore(resumed := new_algorithm(config, sources), read_progress(saved))
        resumed.iterate()
    if _outcome_of(resumed) != _outcome_of(unbroken):
        code = " and ".join(f"{key} {hook}" for key, hook in sources.hooks.items())
        raise DackelError(
            f"with {code}, a resumed run learns other weights than an unbroken one; expected all "
            "that changes to be in a state_dict, and all chance to come from the global "
            "generators of torch, NumPy or Python"
        )


def _outcome_of(learner: Algorithm) -> tuple[int, dict[str, bytes]]:
    return learner.steps, {name: each.tobytes() for name, each in learner.weights().items()}


def _require_same_when_stored(learner: Algorithm, options: Options, path: Path) -> None:
    """Reading a checkpoint imports its code anew, as another process would."""
    architecture = learner.architecture
    save_checkpoint(path, Checkpoint(architecture, learner.weights(), options, {}))
    live = dict(_outputs(architecture, learner.policy(), options))
    try:
        stored = read_checkpoint(path.read_bytes(), "its checkpoint").members()[-1][0]
        rebuilt = dict(_outputs(stored.architecture, for_play(stored), options))
    except DackelError as error:
        raise DackelError(f"{architecture.name} cannot be rebuilt once stored: {error}") from error
    for (part, move), values in live.items():
        if np.abs(rebuilt[part, move] - values).max() > _ROUNDING * np.abs(values).max():
            is_input = part == "inputs"
            who = f"network.inputs {architecture.encoder.source}" if is_input else architecture.name
            raise DackelError(
                f"{who} gives other {part} once it is stored and rebuilt; expected all that it has "
                "drawn or learned to be a tensor or an array among the network's attributes"
            )


def _outputs(
    architecture: Architecture, forward: Forward, options: Options
) -> Iterator[tuple[tuple[str, int], Array]]:
    """In random play, which is always the same."""
    batch, encoder = Batch(_GAMES, options), architecture.encoder
    step, state = batch.reset(0), forward.initial_state(_GAMES)
    for move in range(_MOVES):
        inputs = np.empty((_GAMES, encoder.size), np.float32)
        encoder.encode(step.observation, options, inputs)
        yield ("inputs", move), inputs
        logits, context, state = forward(inputs, state, step.action_mask)
        yield ("logits", move), logits[step.action_mask]
        if architecture.own_class:  # A head that starts at zero would hide what comes before it.
            yield ("outputs", move), context.copy()
        step = batch.step(sample(step.action_mask.astype(np.float64), step.uniform))

"""The agent that plays a network's policy."""

import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

from dackel_env import DackelError, Options
from dackel_env._base.arrays import Array
from dackel_env._base.errors import brief
from dackel_env._base.terms import ACTIONS
from dackel_env._jit.ranges import in_ranges
from dackel_env._shared import checked_rows

from .._core.mixture import Mixture, members_of
from .._core.turns import Turns, no_legal_action
from .._output.extras import require_extra
from .checkpoint import CHECKPOINT_NAME, SHIPPED, Checkpoint, read_checkpoint
from .compiled import TILE
from .known_games import KnownGames
from .policy import UNSURE, Forward, HiddenStates, probs_of, sample, sample_if_sure

# Rows per forward pass. Larger arrays would be mapped anew from the system each time: slow.
_CHUNK = 5 * TILE
# A float32 sample this close to the edge between two actions is repeated in float64. The margin
# is about 50 times the largest rounding error seen in `champion`'s cumulative probabilities.
_MARGIN = 1e-4


class UntrustedCodeError(DackelError):
    """A checkpoint carries code, and was not named with `trust=true`."""


class NeuralAgent:
    """Samples from a network's policy, or with `greedy` takes its most probable action."""

    reads_history = has_own_randomness = False

    def __init__(
        self, checkpoint: Checkpoint, name: str, greedy: bool = False, live: Forward | None = None
    ) -> None:
        """`live` is the forward pass of a network in training, used in place of the weights."""
        architecture = checkpoint.architecture
        self.name, self.greedy, self.trained_on = name, greedy, checkpoint.options
        self._encoder, self._forward = architecture.encoder, live or for_play(checkpoint)
        self._memory = HiddenStates(self._forward)
        self.known_games = KnownGames(checkpoint)
        self.warns = live is None
        """Whether it warns of a game that it was not trained on."""
        self._checked: set[Options] = set()
        self._last_options: Options | None = None
        self._can_split, self._threads = self._forward.is_compiled and not architecture.own_code, 1
        self.has_memory = self._memory.states is not None
        self._fast_forward: Forward | None = None
        self._has_acted = False
        if self._can_split and not (self.has_memory or greedy):
            self._fast_forward = architecture.compiled(checkpoint.weights, np.float32)

    def use_threads(self, threads: int) -> None:
        """Split large batches among threads, if the network is compiled. No choice changes."""
        self._threads = threads if self._can_split else 1

    def misfits(self, options: Options) -> list[str]:
        """Return a sentence for each option with a value that the network was not trained with."""
        return self.known_games.misfits(options)

    def act(self, turns: Turns) -> Array:
        if self.greedy:
            return np.asarray(self.probabilities(turns).argmax(-1))
        if self._fast_forward is None:
            return sample(self.probabilities(turns), turns.uniform)
        # Compile the float64 pass now, so that its rare use causes no pause in mid-game.
        if not self._has_acted:
            inputs = np.zeros((1, self._encoder.size), np.float32)
            self._forward(inputs, None, np.ones((1, ACTIONS), bool))
            self._has_acted = True
        actions = turns.action_mask.argmax(-1)

        def choose(rows: Array, logits: Array, legal: Array) -> None:
            actions[rows] = sample_if_sure(logits, legal, turns.uniform[rows], _MARGIN)

        self._run_network(self._fast_forward, turns, slice(None), choose)
        # The slower float64 pass is needed only where rounding could change the choice.
        if (close := np.flatnonzero(actions == UNSURE)).size:
            actions[close] = sample(self._probs(turns, close), turns.uniform[close])
        return np.asarray(actions)

    def probabilities(self, turns: Turns) -> Array:
        """Return the policy, rows × 23. This advances the memory, so do not also call `act`."""
        return self._probs(turns, slice(None))

    def _probs(self, turns: Turns, chosen: Array | slice) -> Array:
        probs = turns.action_mask[chosen].astype(np.float64)

        def weigh(rows: Array, logits: Array, legal: Array) -> None:
            probs[rows] = probs_of(logits, legal)

        self._run_network(self._forward, turns, chosen, weigh)
        return probs

    def _run_network(
        self,
        forward: Forward,
        turns: Turns,
        chosen: Array | slice,
        use: Callable[[Array, Array, Array], None],
    ) -> None:
        """Run the network on the `chosen` rows, and call `use(rows, logits, masks)` per chunk.

        The `rows` that `use` gets are positions among the chosen ones.
        """
        observation, mask = checked_rows(turns.observation[chosen]), turns.action_mask[chosen]
        choices = np.einsum("ij->i", mask.view(np.int8))  # `count_nonzero` is slow on short rows.
        if not choices.all():
            raise no_legal_action(int(choices.argmin()))
        self._warn_of_misfits(turns)
        if self.has_memory:
            slots, first = turns.slot[chosen], turns.first[chosen]
        else:
            slots, first = np.zeros(len(mask), np.int64), np.zeros(len(mask), bool)
        self._memory.make_room(forward, int(slots.max(initial=0)) + 1)
        # A forced move skips the network, unless the network has a memory to update.
        asked = np.flatnonzero((choices > 1) | self.has_memory)
        options = turns.options or self.trained_on

        def run(part: slice) -> None:
            for start in range(part.start, part.stop, _CHUNK):
                rows = asked[start : min(start + _CHUNK, part.stop)]
                inputs = np.empty((len(rows), self._encoder.size), np.float32)
                self._encoder.encode(observation.take(rows, 0), options, inputs)
                legal = mask.take(rows, 0)
                logits, _ = self._memory.run(forward, inputs, legal, slots[rows], first[rows])
                use(rows, logits, legal)

        in_ranges(len(asked), self._threads, run)

    def _warn_of_misfits(self, turns: Turns) -> None:
        """Warn once for each set of options. Most calls bring the same object as the last one."""
        if (options := turns.options) is self._last_options:
            return
        self._last_options = options
        if options is None or not self.warns or options in self._checked:
            return
        self._checked.add(options)
        own_rates = map(tuple, turns.view["memory"][:, 0].tolist())
        for misfit in self.known_games.misfits(options, own_rates):
            warnings.warn(f"{self.name}: {misfit}", stacklevel=3)


def known_games_of(agent: object) -> dict[str, KnownGames]:
    """Return the games that a built network knows, or each network of a mixture, by name."""
    networks = (member for member, _ in members_of(agent) if isinstance(member, NeuralAgent))
    return {network.name: network.known_games for network in networks}


def for_play(checkpoint: Checkpoint) -> Forward:
    """Return a forward pass whose result for a row does not depend on the rest of the batch."""
    architecture, weights = checkpoint.architecture, checkpoint.weights
    if architecture.is_compiled:
        # The published results of the shipped networks were played in float64.
        return architecture.compiled(weights, np.float64)
    require_extra("train", architecture.name)
    from .modules import InEqualBatches, TorchForward, network_with

    return InEqualBatches(TorchForward(network_with(architecture, weights)))


def agent_of(checkpoint: Checkpoint, name: str, greedy: bool = False) -> NeuralAgent | Mixture:
    """Build the agent of a checkpoint that is trusted, which may hold a mixture of networks."""
    members, shares = zip(*checkpoint.members(), strict=True)
    agents = [NeuralAgent(member, name, greedy) for member in members]
    return Mixture(agents, shares) if agents[1:] else agents[0]


def neural_agent(content: bytes, origin: str, *, greedy: bool = False) -> NeuralAgent | Mixture:
    """Build the agent of a checkpoint's bytes, unless the checkpoint carries code."""
    return checkpoint_agent(read_checkpoint(content, origin), origin, greedy=greedy)


def checkpoint_agent(
    checkpoint: Checkpoint, origin: str, *, greedy: bool = False, trust: bool = False
) -> NeuralAgent | Mixture:
    """Build the agent of a checkpoint file. `origin` is the file's path, which names the agent."""
    for keyword, value in (("greedy", greedy), ("trust", trust)):
        if not isinstance(value, bool):
            raise DackelError(f"{keyword} must be true or false, not {brief(value)}")
    path = Path(origin)
    if path in SHIPPED.values():
        name = path.stem
    else:
        name = str(path.parent if path.name == CHECKPOINT_NAME else path)
        name = name.removeprefix(f"{Path.cwd()}/")
    if (code := checkpoint.architecture.own_code) and not trust:
        raise UntrustedCodeError(
            f"{origin} carries code of its own ({', '.join(map(str, code.values()))}), which would "
            f"run with your rights. If you trust it, name it as {name},trust=true"
        )
    try:
        return agent_of(checkpoint, name, greedy)
    except DackelError as error:
        raise DackelError(f"{origin}: {error}") from error.__cause__

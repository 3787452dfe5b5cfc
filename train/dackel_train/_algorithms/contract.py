"""What a run needs of the learner that it drives, whether that is PPO or a user's class."""

import time
from collections.abc import Mapping
from typing import Protocol

from dackel_agents._neural.architecture import Architecture
from dackel_agents._neural.compiled import Weights
from dackel_agents._neural.policy import Forward
from dackel_env._base.arrays import Array

# A learner's stored state: arrays, by section and then by name.
Sections = Mapping[str, Mapping[str, Array]]
# The run fills these columns of its metrics itself, so a learner may not use their names.
RUN_COLUMNS = ("steps", "updates", "games", "seconds", "cpu_seconds", "steps_per_second")
# The names of the columns that an evaluation fills begin with one of these.
EVALUATION_PREFIXES = ("win_share", "truncated", "exploitability")


class Storable(Protocol):
    """What a run evaluates and saves of its learner."""

    architecture: Architecture
    steps: int
    updates: int
    games_played: int

    def weights(self) -> Weights:
        """Return a copy of the weights of the policy, which is one network or a mixture."""

    def state(self) -> Sections:
        """Return a copy of all that a resume needs, apart from the three counters."""


class Algorithm(Storable, Protocol):
    """A learner. It touches no file, and seeds the global random generators before it uses them."""

    def iterate(self) -> dict[str, float]:
        """Play and learn once. Each number that it returns is a column of the run's metrics."""

    def policy(self) -> Forward:
        """Return the forward pass of the live network, or of the last network of a mixture."""

    def restore(self, state: Sections) -> None:
        """Take on the state that `state()` returned."""

    def rehearse(self) -> None:
        """Raise any error that the first update would. The learner cannot be used afterwards."""


def timed_update(learner: Algorithm) -> dict[str, float]:
    """Make one update. Returns its metrics, with the time that this update alone took."""
    steps, started, cpu = learner.steps, time.perf_counter(), time.process_time()
    metrics = learner.iterate()
    seconds = time.perf_counter() - started
    return metrics | {
        "seconds": seconds,
        "cpu_seconds": time.process_time() - cpu,
        "steps_per_second": round((learner.steps - steps) / seconds),
    }

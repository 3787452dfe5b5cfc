"""What a run needs of the algorithm that it drives."""

from collections.abc import Mapping
from typing import Protocol

from dackel_agents._neural.architecture import Architecture
from dackel_agents._neural.compiled import Weights
from dackel_agents._neural.policy import Forward
from dackel_env._base.arrays import Array

# Arrays by section and name.
Sections = Mapping[str, Mapping[str, Array]]
# The columns that a run fills itself: its first ones, and how those of an evaluation begin.
FIRST = ("steps", "updates", "games", "seconds", "cpu_seconds", "steps_per_second")
EVALUATED = ("win_share", "truncated", "exploitability")


class Algorithm(Protocol):
    """It touches no file, and draws from the global generators only where it has seeded them."""

    architecture: Architecture
    steps: int
    updates: int
    games_played: int

    def rehearse(self) -> None:
        """Raise now what the first update would. The learner is not used afterwards."""

    def iterate(self) -> dict[str, float]:
        """Play and learn once. Each number that it returns is a column of the run's metrics."""

    def weights(self) -> Weights:
        """A copy of the network's, or of a mixture's."""

    def policy(self) -> Forward:
        """The network itself as it acts now, to hold its stored copy to. A mixture's last one."""

    def state(self) -> Sections:
        """With the three counters, all that it takes to go on."""

    def restore(self, state: Sections) -> None: ...

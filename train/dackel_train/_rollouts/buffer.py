"""A rollout's decisions, dealt out in minibatches."""

from collections.abc import Iterator

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from torch import Tensor

from dackel_env._base.arrays import Array

from .._ppo.policy import Seen, Threads
from .trajectories import Trajectories


class Buffer:
    """Stands in for sb3-contrib's buffer, whose one trajectory per game would mix up the seats."""

    def __init__(self, capacity: int, device: torch.device) -> None:
        self._capacity, self._device = capacity, device
        self._columns: dict[str, Tensor] = {}

    def add(self, rows: slice, **columns: Tensor) -> None:
        for name, column in columns.items():
            if name not in self._columns:
                shape = (self._capacity, *column.shape[1:])
                self._columns[name] = column.new_empty(shape, device=self._device)
            self._columns[name][rows] = column

    def close(
        self,
        trajectories: Trajectories,
        advantages: Array,
        usable: Array,
        memory: Tensor,
        rng: np.random.Generator,
    ) -> None:
        """`memory` is each lane's from before the rollout."""
        values = trajectories.values[: trajectories.count]
        estimates = {"value": values, "advantage": advantages, "target": values + advantages}
        floats = {name: torch.from_numpy(each).float() for name, each in estimates.items()}
        self.add(slice(trajectories.count), **floats)
        self._rows, self._memory, self._rng = np.flatnonzero(usable), memory, rng
        self._lanes = trajectories.lanes[self._rows]
        self.values, self.returns = values[usable], estimates["target"][usable]

    def __len__(self) -> int:
        return len(self._rows)

    def get(self, batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:
        parts = max(round(len(self) / batch_size), 1)
        if self._memory.numel():
            yield from self._by_lane(parts)
        else:
            for rows in np.array_split(self._rng.permutation(self._rows), parts):
                yield self._samples(rows, None)

    def _by_lane(self, parts: int) -> Iterator[MaskableRolloutBufferSamples]:
        """A GRU needs each seat's decisions together and in order."""
        in_order = self._rows[np.argsort(self._lanes, kind="stable")]
        lanes, lengths = np.unique(self._lanes, return_counts=True)
        starts = np.cumsum(lengths) - lengths
        # At least two lanes each, since the advantages of a single decision have no spread.
        parts = max(min(parts, len(lanes) // 2), 1)
        for chosen in np.array_split(self._rng.permutation(len(lanes)), parts):
            times = np.arange(lengths[chosen].max())[:, None]
            present = times < lengths[chosen]
            rows = in_order[(starts[chosen] + times)[present]]
            numbers = np.where(present, present.cumsum().reshape(present.shape) - 1, -1)
            first = self._columns["first"][self._tensor(rows)]
            memory = self._memory[self._tensor(lanes[chosen])]
            yield self._samples(rows, Threads(self._tensor(numbers), first, memory))

    def _samples(self, rows: Array, threads: Threads | None) -> MaskableRolloutBufferSamples:
        index = self._tensor(rows)
        got = {name: column.index_select(0, index) for name, column in self._columns.items()}
        return MaskableRolloutBufferSamples(
            observations=Seen(got["animals"], got["table"], got["peeked"], got["truths"], threads),  # type: ignore[arg-type]
            actions=got["action"],
            old_values=got["value"],
            old_log_prob=got["log_chance"],
            advantages=got["advantage"],
            returns=got["target"],
            action_masks=got["mask"],
        )

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device)

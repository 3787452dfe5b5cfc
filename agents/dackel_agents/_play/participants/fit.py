"""`fit_memory` and its result."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from typing import Literal, overload

from dackel_env import DackelError, GameRecord, read_records
from dackel_env._base.errors import brief
from dackel_env._base.terms import RATE_NAMES
from dackel_env._render import counted

from .probes import Probe, probes_in

Records = str | PathLike[str] | GameRecord | Iterable[GameRecord]
# An interval wider than this many points spans more than the way from `hazy` to `sharp`.
_WIDEST = 40


class MemoryFit(Mapping[str, int]):
    """The four rates in whole percent, so that it can be given as `memory`.

    Attributes:
        estimates: By rate, in percent and unrounded.
        ci95: By rate, the two ends of its 95% interval.
        unknown: The rates that the probes cannot tell: their intervals are over 40 points wide.
        probes: How many were used.
    """

    def __init__(self, probes: list[Probe]) -> None:
        from .estimates import estimates  # SciPy's optimisers are slow to load.

        rows = dict(zip(RATE_NAMES, estimates(probes).tolist(), strict=True))
        self.estimates: dict[str, float] = {name: row[0] for name, row in rows.items()}
        self.ci95: dict[str, tuple[float, float]] = {name: tuple(rows[name][1:]) for name in rows}
        self.unknown = tuple(
            name for name, (low, high) in self.ci95.items() if high - low > _WIDEST
        )
        self.probes = len(probes)

    def __getitem__(self, rate: str) -> int:
        return round(self.estimates[rate])

    def __iter__(self) -> Iterator[str]:
        return iter(self.estimates)

    def __len__(self) -> int:
        return len(self.estimates)

    def __repr__(self) -> str:
        lines = [f"Memory in percent, with 95% intervals, from {counted(self.probes, 'probe')}:"]
        for name, (low, high) in self.ci95.items():
            doubt = ": the probes cannot tell it" * (name in self.unknown)
            lines.append(f"  {name:6} {self.estimates[name]:5.1f} ({low:.1f} to {high:.1f}){doubt}")
        return "\n".join(lines)


@overload
def fit_memory(records: Records, *, per_participant: Literal[False] = False) -> MemoryFit: ...
@overload
def fit_memory(
    records: Records, *, per_participant: Literal[True]
) -> dict[str | None, MemoryFit]: ...
def fit_memory(
    records: Records, *, per_participant: bool = False
) -> MemoryFit | dict[str | None, MemoryFit]:
    """The memory model's four rates, by maximum likelihood from games played with `--probe`.

    Args:
        records: Game records, or a file of them. Games without probes are passed over.
        per_participant: Gives a fit for each label, with None for those who had none. Otherwise
            they are pooled, and an interval also allows for how much people differ.

    Returns:
        A mapping of `hand`, `focus`, `glance` and `slip` to whole percent, which can be given as
        `memory`. It also has `estimates` and `ci95` by rate, the number of `probes`, and under
        `unknown` the rates that they cannot tell.

    Example:
        >>> game = dackel_env.env(num_players=2)
        >>> game.reset(seed=7)
        >>> hand = view(game.state())["hand"][0]
        >>> look = {"round": 1, "at": "hand", "ticks": 1, "seconds": 4, "recall": hand}
        >>> record = GameRecord(**dict(game.record()) | {"people": [{"looks": [look]}, None]})
        >>> fit = fit_memory([record])
        >>> fit["hand"], fit.unknown
        (100, ('focus', 'glance', 'slip'))
        >>> dackel_env.env(memory=fit).options.memory.hand
        100
    """
    groups: dict[str | None, list[Probe]] = defaultdict(list)
    for record in _each_of(records):
        for probe in probes_in(record):
            groups[probe.person.label if per_participant else None].append(probe)
    if not groups:
        raise DackelError("these records hold no answered probe; play with dackel play --probe")
    ticks = {probe.person.tick or 0 for group in groups.values() for probe in group} - {0}
    if len(ticks) > 1:
        raise DackelError(
            f"rates are per tick, and these games had ticks of {sorted(ticks)} seconds; "
            "fit those of each length apart"
        )
    fits = {label: MemoryFit(group) for label, group in groups.items()}
    return fits if per_participant else fits[None]


def _each_of(records: Records) -> Iterator[GameRecord]:
    if isinstance(records, str | PathLike):
        records = read_records(records)
    elif isinstance(records, GameRecord) or not isinstance(records, Iterable):
        records = [records]
    for record in records:
        if not isinstance(record, GameRecord):
            raise DackelError(f"expected game records or a file of them, not {brief(record)}")
        yield record

"""Fits the memory model's rates to what people said that they remembered."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from statistics import median_low
from typing import Literal, overload

from dackel_env import DackelError, GameRecord
from dackel_env._base.errors import brief
from dackel_env._base.settings import real_number
from dackel_env._base.terms import RATE_NAMES
from dackel_env._render import counted
from dackel_env._shared import Person

from .probes import Probes
from .records import Records, games_with_people

# An interval wider than this many points is wider than the gap between `hazy` and `sharp`.
_WIDEST = 40
# One person's game: its record, their seat, and what the record says about them.
_Sitting = tuple[GameRecord, int, Person]


class MemoryFit(Mapping[str, int]):
    """The four memory rates in whole percent, so that a fit can be given as the option `memory`.

    Attributes:
        estimates: Each rate in percent, not rounded to a whole number.
        ci95: The two ends of each rate's 95% interval.
        unknown: The rates whose intervals are over 40 points wide.
        tick: The seconds of the tick to which the rates refer, or None if no record says.
        probes: How many probes were used.
        left_out: For each reason, how many probes were not used.
    """

    def __init__(self, probes: Probes) -> None:
        from .estimates import estimates  # SciPy's optimisers are slow to load.

        rows = dict(zip(RATE_NAMES, estimates(probes.rounds).tolist(), strict=True))
        self.estimates: dict[str, float] = {name: row[0] for name, row in rows.items()}
        self.ci95: dict[str, tuple[float, float]] = {name: tuple(rows[name][1:]) for name in rows}
        self.unknown = tuple(
            name for name, (low, high) in self.ci95.items() if high - low > _WIDEST
        )
        self.tick = probes.tick
        self.probes = sum(2 if each.dice else 1 for each in probes.rounds)
        self.left_out = dict(probes.left_out.most_common())

    def __getitem__(self, rate: str) -> int:
        return round(self.estimates[rate])

    def __iter__(self) -> Iterator[str]:
        return iter(self.estimates)

    def __len__(self) -> int:
        return len(self.estimates)

    def __repr__(self) -> str:
        unit = f"percent per tick of {self.tick:g} s" if self.tick else "percent per tick"
        lines = [f"Memory in {unit}, with 95% intervals, from {counted(self.probes, 'probe')}:"]
        for name, (low, high) in self.ci95.items():
            doubt = ": the probes cannot tell it" if name in self.unknown else ""
            lines.append(f"  {name:6} {self.estimates[name]:5.1f} ({low:.1f} to {high:.1f}){doubt}")
        return "\n".join([*lines, *_left_out_lines(self.left_out)])


@overload
def fit_memory(records: Records, *, tick: float | None = None) -> MemoryFit: ...
@overload
def fit_memory(
    records: Records, *, per_participant: Literal[True], tick: float | None = None
) -> dict[str | None, MemoryFit]: ...
@overload
def fit_memory(
    records: Records, *, per_condition: Literal[True], tick: float | None = None
) -> dict[str | None, MemoryFit]: ...
@overload
def fit_memory(
    records: Records,
    *,
    per_participant: bool = ...,
    per_condition: bool = ...,
    tick: float | None = None,
) -> MemoryFit | dict[str | None, MemoryFit]: ...
def fit_memory(
    records: Records,
    *,
    per_participant: bool = False,
    per_condition: bool = False,
    tick: float | None = None,
) -> MemoryFit | dict[str | None, MemoryFit]:
    """Fit the memory model's four rates to games that were played with probes.

    The fit allows for guessing and for looking away. It leaves out practice games and interrupted
    looks, and says so. A game that is given twice counts once.

    Args:
        records: A game record or a file of them, or a list of either.
        per_participant: Return a dict with one fit for each participant.
        per_condition: Return a dict with one fit for each condition of a study.
        tick: The seconds of the tick to which the rates refer. By default each fit takes the tick
            of its games, or their median if they differ.

    Returns:
        A mapping of `hand`, `focus`, `glance` and `slip` to whole percent, which can be given as
        `memory`. It has the attributes `estimates` and `ci95` by rate, `unknown` for the rates that
        the probes cannot tell, `tick`, the number of `probes`, and the number `left_out` by reason.
        In a dict of fits, games without a participant or a condition are under None.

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
    if per_participant and per_condition:
        raise DackelError("choose one of per_participant and per_condition")
    if tick is not None and not (tick := real_number(tick)) > 0:
        raise DackelError(f"tick must be a number of seconds above 0, not {brief(tick)}")
    sittings: dict[str | None, list[_Sitting]] = defaultdict(list)
    for game in games_with_people(records):
        for seat, person in enumerate(game.people):
            if person and any(look.recall for look in person.looks):
                key = person.participant if per_participant else None
                sittings[person.condition if per_condition else key].append((game, seat, person))
    groups = {key: _probes_of(group, tick) for key, group in sittings.items()}
    if not groups:
        raise DackelError("these records hold no answered probe; play with dackel play --probe")
    if not any(probes.rounds for probes in groups.values()):
        left_out = sum((probes.left_out for probes in groups.values()), Counter[str]())
        raise DackelError(" ".join(["no probe can be used.", *_left_out_lines(left_out)]))
    fits = {key: MemoryFit(probes) for key, probes in groups.items()}
    return fits if per_participant or per_condition else fits[None]


def _probes_of(sittings: list[_Sitting], tick: float | None) -> Probes:
    ticks = [person.tick for _, _, person in sittings if person.tick and not person.practice]
    probes = Probes(tick or (median_low(ticks) if ticks else None))
    for sitting in sittings:
        probes.add(*sitting)
    return probes


def _left_out_lines(left_out: Mapping[str, int]) -> list[str]:
    return [
        f"Left out {counted(count, 'probe')}, since {reason}." for reason, count in left_out.items()
    ]

"""The checks around `Batch.sample`: that an observation is possible, and which options it has."""

from typing import Any

import numpy as np

from ._base import terms
from ._base.arrays import Array
from ._base.errors import DackelError
from ._engine import sampling
from ._engine.game import GAME
from ._engine.kernels import observe_games
from ._engine.view import VIEW_FIELDS
from ._observation import checked_rows, require_material, view
from ._options import Options, blank_game, changed, rates_by_seat

_OBSERVED_OPTIONS = ("num_players", "goal", "max_look", "glimpse")


def sample_games(observation: Array, seeds: Array, given: dict[str, Any]) -> tuple[Options, Array]:
    """Draw one game per seed, equally many for each observation. Return options and games."""
    rows = checked_rows(observation)
    if observation.ndim > 2:
        raise DackelError(f"expected one observation or a matrix, not shape {observation.shape}")
    options = _options_of(view(rows), given)
    require_material(rows, options)
    _check_counts(view(rows), options)
    games = np.empty((len(seeds), GAME.itemsize), np.int8)
    scratch = (
        np.empty((terms.DICE, sampling.LABELS, terms.ANIMALS + 1)),
        np.empty(sampling.LABELS + 1, np.int64),
        np.empty(sampling.MAX_SUBSETS),
        np.empty(sampling.LABELS),
    )
    if sampling.sample_games(rows, blank_game(options), seeds, games, *scratch) != terms.NOBODY:
        raise _impossible(
            "its cards, dice, specials and turn do not fit together and with the options"
        )

    seen = np.empty_like(rows)
    firsts = np.ascontiguousarray(games[:: len(seeds) // len(rows)])
    observe_games(firsts, np.zeros(len(rows), np.int64), seen)
    if not np.array_equal(seen, rows):
        name = next(name for name in VIEW_FIELDS if (view(seen)[name] != view(rows)[name]).any())
        raise _impossible(f"its {name} does not fit the rest")
    return options, games


def _impossible(reason: str) -> DackelError:
    return DackelError(f"no game gives this observation: {reason}")


def _options_of(views: Array, given: dict[str, Any]) -> Options:
    """Combine the options that the views hold with the given ones, and refuse a contradiction."""
    first = views[0]
    observed = {name: int(first[name]) for name in _OBSERVED_OPTIONS}
    if observed["num_players"] < terms.MIN_SEATS or not observed["max_look"]:
        raise _impossible("its num_players or max_look is too small")
    if any((views[name] != value).any() for name, value in observed.items()):
        raise DackelError("the observations come from games with different options")
    rates = [tuple(seat) for seat in first["memory"][: observed["num_players"]].tolist()]
    options = Options(**observed | given)
    for name, value in observed.items():
        if getattr(options, name) != value:
            raise DackelError(f"{name} is {getattr(options, name)}, but {value} in the observation")
    # The given profiles count from seat 0, and the observed ones from the observer.
    turned = [rates[seat:] + rates[:seat] for seat in range(len(rates))]
    if "memory" in given and rates_by_seat(options) not in turned:
        raise DackelError("memory differs from the rates in the observation")
    memory = [dict(zip(terms.RATE_NAMES, seat, strict=True)) for seat in rates]
    return changed(options, memory=memory)


def _check_counts(views: Array, options: Options) -> None:
    """Refuse views that would make the kernel index out of bounds, or give a game without end."""
    seats, phase = options.num_players, views["phase"]
    hand_ticks, dice_ticks = views["hand_ticks"], views["dice_ticks"]
    hand_limit, dice_limit = options.looks or (options.max_look, options.max_look)
    calls = options.looks is None
    hand_done = (hand_ticks >= (1 if calls else hand_limit)) & (hand_ticks <= hand_limit)
    dice_begun = hand_done & (dice_ticks >= 1) & (dice_ticks <= dice_limit)
    ticks_fit = np.choose(
        phase,
        [
            calls & hand_done & (hand_ticks < hand_limit) & (dice_ticks == 0),
            dice_begun & (options.glimpse | (calls & (dice_ticks < dice_limit))),
            dice_begun,
            dice_begun,
            (hand_ticks == 0) & (dice_ticks == 0),
        ],
    )
    on_table = (phase == terms.LAYING) | (phase == terms.JOKERS)
    touched = views["snake_seat"].any(-1) | views["passed"].any(-1)
    in_snake = (views["snake_seat"][..., None] == np.arange(1, seats + 1)).sum(1)
    empty_handed = in_snake >= np.minimum(views["cards_left"][:, :seats], options.hand_size)
    passed = views["passed"][:, :seats] == 1
    settled = views["settled_dice"].sum(-1)
    # A goal of all cards or more still lets the first round be played.
    goal = min(options.goal, options.animals * terms.COPIES - 1)
    checks = {
        "owned": ~views["owned"][..., options.animals :].any((1, 2)),
        "start_seat": views["start_seat"] < seats,
        "owed": (views["owed"] == 0) | (phase == terms.LAYING),
        "hand_ticks or dice_ticks": ticks_fit,
        "dice_recalled": views["dice_recalled"].sum(-1) <= options.dice,
        "settled_dice": (settled == options.dice) | ((settled == 0) & (phase != terms.JOKERS)),
        "snake_seat": (views["snake_seat"] <= seats).all(-1) & (on_table | ~touched),
        "cards_left": (views["cards_left"] == views["owned"].sum(-1)).all(-1)
        & ((views["cards_left"][:, :seats] > goal).all(-1) | (phase == terms.OVER)),
        "passed": ~on_table
        | ((passed | ~empty_handed).all(-1) & (passed.all(-1) == (phase == terms.JOKERS))),
        "specials": (views["specials"] <= options.specials).all(-1)
        & (views["specials"].sum(-1) == views["special_count"][:, 0]),
    }
    for name, holds in checks.items():
        if not holds.all():
            raise _impossible(f"its {name} does not fit the rest or the options")

"""Fills in the options that a user left open with those that the networks were trained with."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from dackel_env import DackelError, Options
from dackel_env._base.settings import SettingError
from dackel_env._shared import PRESETS, changed

from .._neural.agent import known_games_of
from .._neural.known_games import GAME_KEYS, KnownGames, either
from .pinned import PinnedAgent


def game_for(options: Options, agents: Iterable[object]) -> Options:
    """Return the game that these agents, pinned or built, should play. What the user set stays."""
    known: dict[str, KnownGames] = {}
    for agent in agents:
        known |= agent.known_games if isinstance(agent, PinnedAgent) else known_games_of(agent)
    if not known:
        return options
    is_set = {*options.model_fields_set, *PRESETS.get(str(options.preset), ())}
    if isinstance(options.memory, tuple):
        is_set.add("num_players")
    presets = {games.preset for games in known.values()}
    if "preset" not in is_set and len(presets) == 1 and (preset := presets.pop()):
        options = changed(options, preset=preset)
    # A value may become valid only through a later key, as long `looks` do through `max_look`.
    for key in (*GAME_KEYS, *GAME_KEYS):
        if key not in is_set:
            options = _with_known_value(options, key, known)
    return options


def _with_known_value(options: Options, key: str, known: Mapping[str, KnownGames]) -> Options:
    """Give one option a value that all networks know, unless the other options rule theirs out."""
    if all(games.knows(key, options) for games in known.values()):
        return options
    candidates = []
    for games in known.values():
        for value in games.values(key, options):
            with suppress(SettingError):
                candidates.append(changed(options, **{key: value}))
    for candidate in candidates:
        if all(games.knows(key, candidate) for games in known.values()):
            return candidate
    if not candidates:
        return options
    trained = (f"{name} with {either(games.values(key, options))}" for name, games in known.items())
    raise DackelError(
        f"the networks were trained with different values of env.{key}: {', '.join(trained)}. "
        "Set it, to have them all play one game"
    )

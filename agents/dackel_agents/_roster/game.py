"""The game that agents play where the user leaves it open."""

from collections.abc import Iterable

from dackel_env import DackelError, Options
from dackel_env._shared import PRESETS, changed

from .._neural.known_games import either, known_games
from .pinned import PinnedAgent


def game_for(options: Options, pins: Iterable[PinnedAgent]) -> Options:
    """The seats, mode and material that are not set are those which the networks have learned."""
    networks = {name: network for pin in pins for name, network in pin.networks.items()}
    if not networks:
        return options
    is_set = {*options.model_fields_set, *PRESETS.get(str(options.preset), ())}
    if isinstance(options.memory, tuple):
        is_set.add("num_players")
    presets = {network.options.preset for network in networks.values()}
    if "preset" not in is_set and len(presets) == 1 and (preset := presets.pop()):
        options = changed(options, preset=preset)
    known = {name: known_games(network) for name, network in networks.items()}
    chosen = {}
    for key, values in next(iter(known.values())).items():
        shared = [value for value in values if all(value in each[key] for each in known.values())]
        if key in is_set or getattr(options, key) in shared:
            continue
        if not shared:
            trained = ", ".join(f"{name} with {either(each[key])}" for name, each in known.items())
            raise DackelError(
                f"the networks were trained with different values of env.{key}: {trained}. "
                "Set it, to have them all play one game"
            )
        chosen[key] = shared[0]
    return changed(options, **chosen)

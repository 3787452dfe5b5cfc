"""A recorded game as a series of scenes, from the whole table's view and from each seat's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dackel_env import DraufEnv, GameRecord, beliefs, view
from dackel_env._base.arrays import Array
from dackel_env._base.terms import OVER
from dackel_env._render import Scene, describe_move, settlement_scene
from dackel_env._shared import latest_settlement, scene_in

from .._turns import Turns, turn_in


@dataclass(frozen=True)
class Frame:
    """`scenes` and `news` are keyed by the observer, or by None for the whole table."""

    round: int
    scenes: dict[int | None, Scene]
    news: dict[int | None, str]
    state: Array
    beliefs: Array | None = None  # seats × animals
    turn: Turns | None = None
    next_action: int | None = None
    is_settlement: bool = False


def frames_of(record: GameRecord) -> list[Frame]:
    names = seat_names(record.agents)
    observers = [None, *range(len(names))]
    frames: list[Frame] = []
    news, number = dict.fromkeys(observers, ""), 1
    for moves, env in enumerate(record.replay()):
        state, settlement = env.state(), latest_settlement(env)
        if moves:
            last, action = frames[-1], record.actions[moves - 1]
            table = last.scenes[None]
            assert table.turn is not None
            for who in observers:
                secret = who not in (None, table.turn)
                news[who] = f"{names[table.turn]} {describe_move(action, table.phase, secret)}"
            if settlement.rounds_ended == number:
                scenes = {
                    who: settlement_scene(last.state, state, who, settlement).named(names)
                    for who in observers
                }
                frames.append(
                    replace(
                        last,
                        scenes=scenes,
                        news=news,
                        turn=None,
                        next_action=None,
                        is_settlement=True,
                    )
                )
                news = dict.fromkeys(observers, "")
                number += view(state)["phase"] != OVER
        views = np.stack([env.observe(agent)["observation"] for agent in env.possible_agents])
        scenes = {who: scene_in(env, who).named(names) for who in observers}
        next_action = record.actions[moves] if moves < len(record.actions) else None
        believed = _beliefs(env, views, state)
        frames.append(
            Frame(int(number), scenes, dict(news), state, believed, turn_in(env), next_action)
        )
    return frames


def seat_names(agents: Sequence[str]) -> tuple[str, ...]:
    """Printable names, with the seat's number where they are alike."""
    names = ["".join(letter if letter.isprintable() else "?" for letter in name) for name in agents]
    counts = Counter(names)
    return tuple(name if counts[name] == 1 else f"{name} {seat}" for seat, name in enumerate(names))


def _beliefs(env: DraufEnv, views: Array, state: Array) -> Array:
    """In glimpse mode too, as if each seat had added up its glimpses."""
    tallied = views.copy()
    view(tallied)["dice_recalled"] = view(state)["dice_recalled"][: len(views)]
    view(tallied)["glimpse"] = 0
    return beliefs(tallied, env.options)

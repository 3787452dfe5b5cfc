"""A recorded game as a series of scenes, from the whole table's view and from each seat's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dackel_env import GameRecord
from dackel_env._base.arrays import Array
from dackel_env._base.terms import OVER
from dackel_env._render import Scene, describe_move, settlement_scene
from dackel_env._shared import latest_settlement, scene_in

from ..._core.turns import Turns, turn_in
from ..._neural import CHECKPOINT_NAME

_LONGEST_NAME = 22


@dataclass(frozen=True)
class Frame:
    """`scenes` and `news` are keyed by the observer, or by None for the whole table."""

    round: int
    scenes: dict[int | None, Scene]
    news: dict[int | None, str]
    observations: Array  # by seat
    turn: Turns | None = None
    next_action: int | None = None
    is_settlement: bool = False

    @property
    def table(self) -> Scene:
        return self.scenes[None]


def frames_of(record: GameRecord) -> list[Frame]:
    """The start position, the position after each move, and each settlement."""
    names = seat_names(record.agents)
    observers = [None, *range(len(names))]
    frames: list[Frame] = []
    news, number = dict.fromkeys(observers, ""), 1
    for moves, env in enumerate(record.replay()):
        scenes = {who: scene_in(env, who).named(names) for who in observers}
        if moves:
            last, settlement = frames[-1], latest_settlement(env)
            news = {who: _news(last, who) for who in observers}
            if settlement.rounds_ended == number:
                settled = {
                    who: settlement_scene(last.scenes[who], scenes[who], env.state(), settlement)
                    for who in observers
                }
                frames.append(Frame(number, settled, news, last.observations, is_settlement=True))
                news = dict.fromkeys(observers, "")
                number += scenes[None].phase != OVER
        views = np.stack([env.observe(agent)["observation"] for agent in env.possible_agents])
        next_action = record.actions[moves] if moves < len(record.actions) else None
        frames.append(Frame(number, scenes, news, views, turn_in(env), next_action))
    return frames


def seat_names(agents: Sequence[str]) -> tuple[str, ...]:
    """Short, printable names, with the seat's number where they are alike."""
    names = [_shortened("".join(c if c.isprintable() else "?" for c in name)) for name in agents]
    counts = Counter(names)
    return tuple(name if counts[name] == 1 else f"{name} {seat}" for seat, name in enumerate(names))


def _shortened(name: str) -> str:
    """A path keeps its end, less what all checkpoints share. Any other name keeps both ends."""
    if len(name) > _LONGEST_NAME:
        name = name.removesuffix(f"/{CHECKPOINT_NAME}").removesuffix(".safetensors")
    if len(name) <= _LONGEST_NAME:
        return name
    head = "" if "/" in name else name[: _LONGEST_NAME // 2 - 1]
    return f"{head}...{name[len(head) + 3 - _LONGEST_NAME :]}"


def _news(frame: Frame, observer: int | None) -> str:
    mover = frame.table.turn
    assert mover is not None and frame.next_action is not None
    move = describe_move(frame.next_action, frame.table.phase, observer not in (None, mover))
    return f"{frame.table.seats[mover].name} {move}"

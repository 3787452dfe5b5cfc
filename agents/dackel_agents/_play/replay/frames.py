"""A recorded game as a series of scenes, from the whole table's view and from each seat's."""

from dataclasses import dataclass, replace

import numpy as np

from dackel_env import GameRecord
from dackel_env._base.arrays import Array
from dackel_env._base.terms import DICE_LOOK, HAND_LOOK, LAYING, OVER
from dackel_env._render import Scene, describe_move, settlement_scene
from dackel_env._shared import latest_settlement, scene_in

from ..._core.turns import Turns, turn_in
from ..names import seat_names


@dataclass(frozen=True)
class Frame:
    """`scenes` and `news` are keyed by the observer, or by None for the whole table."""

    round: int
    moves: int  # so far, which is also the index of the next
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
    people = {seat: person for seat, person in enumerate(record.people) if person}
    seconds = {each.move: each.seconds for person in people.values() for each in person.reactions}
    frames: list[Frame] = []
    news, number = dict.fromkeys(observers, ""), 1
    for moves, env in enumerate(record.replay()):
        scenes = {who: scene_in(env, who).named(names) for who in observers}
        if moves:
            last, settlement, action = frames[-1], latest_settlement(env), record.actions[moves - 1]
            ends_round = settlement.rounds_ended == number
            remark = f" after {seconds[moves - 1]:.1f} s" if moves - 1 in seconds else ""
            if last.table.phase == LAYING and (ends_round or scenes[None].phase != LAYING):
                remark += ", which ends the laying"
            news = {who: _news(last.table, action, who) + remark for who in observers}
            if ends_round:
                state = env.state()
                settled = {
                    who: settlement_scene(last.scenes[who], action, scenes[who], state, settlement)
                    for who in observers
                }
                frames.append(
                    Frame(number, moves, settled, news, last.observations, is_settlement=True)
                )
                news = dict.fromkeys(observers, "")
                number += scenes[None].phase != OVER
        scenes |= {seat: _as_a_person_saw_it(scenes[seat], scenes[None], seat) for seat in people}
        views = np.stack([env.observe(agent)["observation"] for agent in env.possible_agents])
        next_action = record.actions[moves] if moves < len(record.actions) else None
        frames.append(Frame(number, moves, scenes, news, views, turn_in(env), next_action))
    return frames


def _as_a_person_saw_it(scene: Scene, table: Scene, seat: int) -> Scene:
    """A look shows a person everything. Afterwards only a probe tells what they kept of it."""
    if scene.phase == HAND_LOOK:
        seats = [*scene.seats[:seat], table.seats[seat], *scene.seats[seat + 1 :]]
        return replace(scene, seats=seats, box_title="The box is shut")
    if scene.phase == DICE_LOOK:
        return replace(scene, box=table.box, box_title="The box, as it was shown")
    if scene.phase == LAYING:
        has_report = any(die is not None for die in scene.box)
        title = "The box, as the person reported it" if has_report else "The box is shut"
        return replace(scene, box_title=title)
    return scene


def _news(table: Scene, action: int, observer: int | None) -> str:
    assert table.turn is not None
    move = describe_move(action, table.phase, observer not in (None, table.turn))
    return f"{table.seats[table.turn].name} {move}"

"""Turns a recorded game into the steps of a replay, as the whole table and each seat see them."""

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
    """One step of a replay.

    `scenes` holds the position and `news` the last move in words. Both are keyed by the seat that
    watches, or by None for the whole table.
    """

    round: int
    moves: int  # The number of moves made so far, which is also the index of the next one.
    scenes: dict[int | None, Scene]
    news: dict[int | None, str]
    observations: Array  # There is one row for each seat.
    turn: Turns | None = None
    next_action: int | None = None
    is_settlement: bool = False
    is_next_random: bool = False  # Whether a random move replaces a model's refused reply.

    @property
    def table(self) -> Scene:
        return self.scenes[None]


def frames_of(record: GameRecord) -> list[Frame]:
    """Return the start position, the position after each move, and each settlement."""
    names, random_moves = names_in(record), _random_moves(record)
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
            news = {who: _news(last, action, who) + remark for who in observers}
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
        frame = Frame(number, moves, scenes, news, views, turn_in(env), next_action)
        frames.append(replace(frame, is_next_random=moves in random_moves))
    return frames


def names_in(record: GameRecord) -> tuple[str, ...]:
    """Return a short name for each seat. A person goes by their label, if they have one."""
    seats = zip(record.people, record.agents, strict=True)
    return seat_names([person.label if person and person.label else name for person, name in seats])


def _random_moves(record: GameRecord) -> set[int]:
    """Return the moves for which a model's last reply was refused, so a random one was played."""
    last_replies = {exchange.move: exchange for exchange in record.exchanges}
    return {move for move, exchange in last_replies.items() if exchange.refusal}


def _as_a_person_saw_it(scene: Scene, table: Scene, seat: int) -> Scene:
    """Show a person's seat the true cards and dice during a look, and their report afterwards."""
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


def _news(before: Frame, action: int, observer: int | None) -> str:
    table = before.table
    assert table.turn is not None
    name = table.seats[table.turn].name
    move = describe_move(action, table.phase, observer not in (None, table.turn))
    if before.is_next_random:
        return f"{name} gave no legal move, so a random one is played: it {move}"
    return f"{name} {move}"

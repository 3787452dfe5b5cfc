"""Builds the page that steps through one game. It gets finished scenes, so it needs no rules."""

import html
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dackel_env import GameRecord
from dackel_env._base.arrays import Array
from dackel_env._base.files import write_file
from dackel_env._base.terms import JOKERS
from dackel_env._render import Scene, move_name

from ..._search.hindsight import JudgedGame
from .. import pages
from .beliefs import Beliefs, beliefs_along, rounded_probabilities
from .frames import Frame, frames_of, names_in
from .people import game_notes, look_notes
from .policies import Policy, policy_of
from .review import review_for_page

_MOVES_LISTED = 4
_UNLIKELY = 0.005
_BELIEF = "Belief is the probability, from this seat's view, that one more card finds a die."


def write_game_page(
    path: Path,
    record: GameRecord,
    seat: int | None,
    back: str | None = None,
    judged: JudgedGame | None = None,
) -> None:
    notes = game_notes(record, is_judged=judged is not None)
    write_file(path, game_page(record, seat, back, judged, notes).encode(errors="replace"))


def embedded_page(record: GameRecord) -> str:
    """Return the page for a notebook, in an iframe that keeps its styles and keys apart."""
    source = html.escape(game_page(record, None, notes=game_notes(record, is_judged=False)))
    height = max(740, 480 + 78 * record.options.num_players)
    return (
        f'<iframe title="Replay" sandbox="allow-scripts" srcdoc="{source}" '
        f'style="width: 100%; height: {height}px; border: 0"></iframe>'
    )


def game_page(
    record: GameRecord,
    seat: int | None,
    back: str | None = None,
    judged: JudgedGame | None = None,
    notes: Sequence[str] = (),
) -> str:
    """Return the page as HTML. It opens with the view of `seat`, or of the whole table.

    `back` is the address of the report that links here. `notes` stand below the heading. A page
    for a participant gets none, since they would name the study's condition.
    """
    frames, options = frames_of(record), record.options
    policies = [policy_of(record, at, frames) for at in range(options.num_players)]
    without_tally = [
        at for at, each in enumerate(policies) if each.has_no_memory or record.people[at]
    ]
    known = beliefs_along(frames, options, without_tally)
    game = {
        "firstView": -1 if seat is None else seat,
        "seats": [_seat(record, at, policy) for at, policy in enumerate(policies)],
        "frames": [
            _frame(frame, next(known), record) | {"policy": _policy_rows(frame, at, policies)}
            for at, frame in enumerate(frames)
        ],
        "exchanges": [exchange.model_dump() for exchange in record.exchanges],
        "looks": [note._asdict() for note in look_notes(record, frames)],
        "review": None if judged is None else review_for_page(frames, judged),
    }
    return pages.render(
        "replay",
        options,
        game,
        pixels=128,
        names=names_in(record),
        seed=record.seed,
        goal=frames[0].table.goal,
        glimpse=options.glimpse,
        back=back,
        notes=notes,
        has_policies=any(policy.is_expected for policy in policies),
    )


def _seat(record: GameRecord, seat: int, policy: Policy) -> dict[str, Any]:
    column, note, person = "Recall", _BELIEF, record.people[seat]
    if person:
        column, note = (
            "Reported",
            "A person saw the true dice. Only a probe tells what they remember.",
        )
    elif record.options.glimpse and policy.has_no_memory:
        column, note = "Glimpse", f"This network has no memory, so a glimpse is lost. {_BELIEF}"
    elif record.options.glimpse:
        column, note = "Glimpses", f"This supposes that the seat adds up its glimpses. {_BELIEF}"
    return {
        "name": person.label if person and person.label else record.agents[seat],
        "isPerson": bool(person),
        "column": column,
        "beliefNote": note,
        "hasPolicy": bool(policy.probs),
        "policyNote": policy.note,
    }


def _frame(frame: Frame, known: Beliefs, record: GameRecord) -> dict[str, Any]:
    is_open = frame.table.phase >= JOKERS
    recall, beliefs = known.recall.tolist(), rounded_probabilities(known.beliefs)
    for seat, person in enumerate(record.people):
        if person:
            recall[seat] = recall[seat] if any(recall[seat]) else None
            beliefs[seat] = beliefs[seat] if is_open else None
    return {
        "round": frame.round,
        "nextMove": None if frame.next_action is None else frame.moves,
        "isNextRandom": frame.is_next_random,
        "views": [_scene(scene) | {"news": frame.news[who]} for who, scene in frame.scenes.items()],
        "isOpen": is_open,
        "dice": known.dice.tolist(),
        "recall": recall,
        "beliefs": beliefs,
    }


def _scene(scene: Scene) -> dict[str, Any]:
    parts = {"snake": [*map(vars, scene.snake)], "seats": [*map(vars, scene.seats)]}
    return {key: value for key, value in vars(scene).items() if key != "recalls"} | parts


def _policy_rows(
    frame: Frame, at: int, policies: list[Policy]
) -> list[tuple[str, float, bool]] | None:
    """Return the rows of the policy's table: the next move, the likeliest others, and the rest.

    A row has a name, a probability, and whether it is the move that was played.
    """
    mover = frame.table.turn
    if mover is None or frame.turn is None or at not in policies[mover].probs:
        return None
    probs: Array = policies[mover].probs[at]
    legal = sorted(np.flatnonzero(frame.turn.action_mask[0]).tolist(), key=lambda a: -probs[a])
    likely = [a for a in legal if probs[a] >= _UNLIKELY and a != frame.next_action]
    listed = [a for a in (frame.next_action, *likely) if a is not None][:_MOVES_LISTED]
    rest = [action for action in legal if action not in listed]
    if len(rest) == 1:
        listed, rest = legal, []
    rows = [(move_name(a), probs[a], a == frame.next_action) for a in legal if a in listed]
    rows += [(f"{len(rest)} other moves", probs[rest].sum(), False)] if rest else []
    return rows

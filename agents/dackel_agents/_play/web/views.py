"""All that a page is told of a running game. Nothing is passed on whole, so nothing slips in."""

from typing import Any

import numpy as np

from dackel_env._base.terms import COPIES, JOKERS

from ..game import Looking, Moving, PersonsGame, Probing
from .visits import Visit


def view_of(visit: Visit) -> dict[str, Any]:
    game, scene = visit.game, visit.game.scene
    cards = game.options.animals * COPIES
    way = cards - game.options.goal if game.options.goal < cards else cards
    seats = [
        {
            "name": seat.name,
            "cards": seat.cards_left,
            "progress": min((cards - seat.cards_left) / way, 1),
            "status": seat.status,
            "specials": seat.specials,
            "draws": seat.draws,
        }
        for seat in scene.seats
    ]
    return {
        "step": visit.step,
        "stage": type(game.stage).__name__.lower(),
        "choices": visit.choices,
        "round": game.round,
        "goal": scene.goal,
        "start": scene.start_seat,
        "seats": seats,
        "snake": [vars(card) for card in scene.snake],
        "isOpen": scene.phase >= JOKERS,
        "spareDice": scene.box,
        "hand": game.hand,
        "news": game.news,
        "isDecided": game.is_decided,
    } | _of_stage(game)


def _of_stage(game: PersonsGame) -> dict[str, Any]:
    match game.stage:
        case Looking(at, animals, call, may_call, seconds, longest):
            # The page learns how long the look may last, and not when an agent will call.
            return {
                "at": at,
                "animals": animals if game.elapsed < seconds else [],
                "call": call,
                "mayCall": may_call,
                "longest": longest,
                "left": round(max(longest - game.elapsed, 0), 3),
            }
        case Probing(at, most, most_of_a_kind):
            return {"at": at, "most": most, "mostOfAKind": most_of_a_kind}
        case Moving(mask):
            return {"title": game.scene.title, "legal": np.flatnonzero(mask).tolist()}
    return {}

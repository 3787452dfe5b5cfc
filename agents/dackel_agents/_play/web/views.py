"""Builds all that a page is told about a game, field by field, so that no secret slips in."""

import numpy as np

from dackel_env._base.terms import COPIES, JOKERS

from ..game import Looking, Moving, PersonsGame, Probing
from ..rules import CALLS, CALLS_IN_ENGLISH, goal_in_words, rules_in_words, specials_in_words
from .visits import View, Visit


def view_of(visit: Visit) -> View:
    game, scene, options = visit.game, visit.game.scene, visit.game.options
    cards = options.animals * COPIES
    to_discard = cards - options.goal if options.goal < cards else cards
    seats = [
        {
            "name": seat.name,
            "cards": seat.cards_left,
            "progress": min((cards - seat.cards_left) / to_discard, 1),
            "status": seat.status,
            "specials": seat.specials,
            "draws": seat.draws,
        }
        for seat in scene.seats
    ]
    return {
        "token": visit.token,
        "step": visit.step,
        "stage": type(game.stage).__name__.lower(),
        "context": visit.context,
        "started": game.started.isoformat(),
        "round": game.round,
        "goal": goal_in_words(options),
        "rules": rules_in_words(options, game.has_probes),
        "specialRules": specials_in_words(options),
        "animalCount": options.animals,
        "start": scene.start_seat,
        "seats": seats,
        "snake": [vars(card) for card in scene.snake],
        "isOpen": scene.phase >= JOKERS,
        "spareDice": scene.box,
        "hand": game.hand,
        "news": game.news,
        "isDecided": game.is_decided,
    } | _fields_of_stage(game)


def _fields_of_stage(game: PersonsGame) -> View:
    match game.stage:
        case Looking(at, animals, may_call, may_end, seconds, longest):
            # The page gets the longest time to study the cards or dice, but not the moment at
            # which an opponent will cut it short.
            return {
                "at": at,
                "animals": animals if game.elapsed < seconds else [],
                "call": CALLS[at],
                "callInEnglish": CALLS_IN_ENGLISH[at],
                "mayCall": may_call,
                "mayEnd": may_end,
                "longest": longest,
                "left": round(max(longest - game.elapsed, 0), 3),
            }
        case Probing(at, most, most_of_a_kind):
            return {"at": at, "most": most, "mostOfAKind": most_of_a_kind}
        case Moving(mask):
            return {"owed": game.cards_owed, "legal": np.flatnonzero(mask).tolist()}
    return {}

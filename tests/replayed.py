"""Short records for the tests of replays."""

from datetime import UTC, datetime

from dackel_env import Action, GameRecord
from playing import CAT, DOG, dealt, pile, play

NO_DOG = [CAT, CAT, 1, 1, 2, 2, 4, 4, 5, 5, 6, 6, 7, 8, 8]


def blunder(moves=(DOG, CAT, Action.PASS, Action.PASS), **details):
    """Seat 0 lays a dog, although it can know that no die shows one."""
    env = dealt(
        {"piles": [pile(CAT)] * 2, "rolls": [NO_DOG]}, num_players=2, goal=17, specials=(0, 0, 0)
    )
    play(env, *moves)
    return GameRecord(**dict(env.record(["mine", "Bo"])) | details)


def of_a_study(**details):
    one_cat_one_dog = [int(animal in (CAT, DOG)) for animal in range(9)]
    looks = [
        {
            "round": 1,
            "at": "hand",
            "ticks": 1,
            "seconds": 4,
            "shown": 3.9,
            "recall": one_cat_one_dog,
        },
        {
            "round": 1,
            "at": "dice",
            "ticks": 1,
            "seconds": 4,
            "interrupted": True,
            "recall": one_cat_one_dog,
        },
    ]
    person = {"label": "<i>p7", "condition": "fast", "tick": 4, "looks": looks}
    started = datetime(2027, 1, 2, 3, 4, tzinfo=UTC)
    return blunder(people=[person, None], agents=["human", "Bo"], started=started, **details)

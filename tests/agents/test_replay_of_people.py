"""What a replay says about people, and about random moves that replaced a model's reply."""

import re

import pytest

from dackel_agents._play.replay.page import game_page
from dackel_env import write_records
from replayed import blunder, of_a_study


def test_a_studys_replay_has_the_label_the_condition_and_both_probes(dackel):
    write_records("games.jsonl", [of_a_study()])
    assert dackel("replay", "games.jsonl")[1].splitlines()[:6] == [
        "Seat 0 is the participant <i>p7 in the condition fast.",
        "It began on 2027-01-02 at 03:04 UTC.",
        "<i>p7 saw the hand for 3.9 s. They reported 2 of 10, and got 2 right:",
        "    dog cat",
        "The look of <i>p7 at the dice was interrupted, so a fit leaves it out."
        " They reported 2 of 15, and got 1 right:",
        "    dog cat",
    ]
    assert "reported" not in dackel("replay", "games.jsonl", "--seat", 1)[1]


def test_a_game_without_a_move_says_so(dackel):
    write_records("games.jsonl", [blunder(moves=())])
    assert "The game is unfinished: it stops after 0 moves." in dackel("replay", "games.jsonl")[1]


def test_a_participants_own_page_does_not_name_their_condition():
    assert "condition fast" not in game_page(of_a_study(), 0)


@pytest.mark.parametrize("is_replaced", [True, False])
def test_a_random_move_in_place_of_a_reply_is_not_the_models_mistake(dackel, is_replaced):
    said = [{"move": 0, "prompt": "?", "reply": "Hm", "refusal": "it names no move"}]
    if not is_replaced:
        said.append({"move": 0, "prompt": "?", "reply": "lay dog"})
    write_records("games.jsonl", [blunder(exchanges=said)])
    out = dackel("replay", "games.jsonl", "--judge", "champion-2")[1]
    news = "mine gave no legal move, so a random one is played: it lays a dog"
    assert (news in out, "would have won" in out) == (is_replaced, not is_replaced)


def test_a_replay_and_a_review_give_the_same_cost_and_reason(dackel):
    write_records("games.jsonl", [blunder()])
    review = dackel("review", "games.jsonl", "--judge", "champion-2")[1]
    cost, reason = re.search(r'Played "lay dog", (but .*)\n +(.+)', review).groups()
    replay = dackel("replay", "games.jsonl", "--judge", "champion-2")[1]
    assert f"{cost} {reason}\n" in replay
    assert replay.count("would have won") == review.count("would have won")

"""One rule a test, each with its own deal. Seats 0, 1 and 2 are A, B and C."""

import pytest

from dackel_env import Action, view
from playing import CAT, COW, DOG, DUCK, PIG, SHEEP, dealt, legal, pile, play, roll, seen

PASS, EXTRA, JOKER, LOOK, STOP = list(Action)[18:]
HIDE = Action.HIDE_DOG
HAND = pile(CAT, CAT, DOG, PIG, COW, DUCK, DUCK, SHEEP, SHEEP, PIG)


def with_dice(*dice, **options):
    return dealt({"piles": [HAND] * 3, "rolls": [roll(*dice)]}, **options)


def with_specials(kinds, *dice):
    """A has failed once per special card, B and C have laid nothing, and A starts."""
    names = ["hide", "extra", "joker"] * 3
    for kind in kinds:
        names.remove(kind)
    rolls = [*[roll()] * len(kinds), roll(*dice)]
    deal = {"piles": [HAND] * 3, "specials": [*kinds, *names], "rolls": rolls}
    env = dealt(deal | {"start": -len(kinds) % 3})
    for count in range(len(kinds)):
        while seen(env)["special_count"][0] == count:
            is_first_card = env.agent_selection == "player_0" and not seen(env)["laid"][0].any()
            env.step(PIG if is_first_card else PASS)
    return env


def outcome(env):
    """Each seat's cards and special cards."""
    return seen(env)["cards_left"][:3].tolist(), seen(env)["special_count"][:3].tolist()


def test_the_third_cat_is_bare_when_two_dice_show_cats():
    env = with_dice(CAT, CAT)
    play(env, CAT, CAT, CAT, PASS, PASS, PASS)
    assert outcome(env) == ([17, 17, 18], [0, 0, 1])


def test_one_bare_card_brings_all_cards_back():
    env = with_dice(CAT)
    play(env, PIG, PASS, PASS, CAT, PASS)
    assert outcome(env) == ([18, 18, 18], [1, 0, 0])
    assert seen(env)["hand"][[CAT, PIG]].tolist() == [2, 2]


def test_a_die_stays_used_when_its_owner_fails_and_the_start_player_draws_first():
    specials = ["joker", "hide", *["hide", "extra", "joker"] * 2, "extra"]
    env = dealt({"piles": [HAND] * 3, "rolls": [roll(CAT, DOG)], "specials": specials})
    play(env, CAT, DOG, PASS, PIG, CAT, PASS, PASS)
    assert outcome(env) == ([18, 18, 18], [1, 1, 0])
    assert seen(env, 0)["specials"].tolist() == [0, 0, 1]
    assert seen(env, 1)["specials"].tolist() == [1, 0, 0]


def test_a_hidden_card_takes_its_die():
    env = with_specials(["hide"], COW)
    play(env, HIDE + COW)
    assert (seen(env, 0)["snake_animal"][0], seen(env, 1)["snake_animal"][0]) == (COW + 1, 10)
    assert (seen(env, 0)["laid"].sum(), seen(env, 1)["laid"].sum()) == (1, 0)
    play(env, COW, PASS, PASS, PASS)
    assert outcome(env) == ([17, 18, 18], [0, 1, 0])


def test_two_bare_cards_and_one_joker_are_not_asked():
    env = with_specials(["joker"])
    play(env, DUCK, PASS, PASS, DUCK, PASS)
    assert seen(env)["phase"] == 2
    assert outcome(env) == ([18, 18, 18], [2, 0, 0])
    assert seen(env)["specials"][2] == 1


def test_one_who_holds_no_joker_is_asked_but_can_only_pass():
    env = with_specials(["extra"])
    play(env, DUCK, PASS, PASS, PASS)
    assert (seen(env)["phase"], env.agent_selection, legal(env)) == (3, "player_0", [PASS])
    play(env, PASS)
    assert outcome(env) == ([18, 18, 18], [2, 0, 0])


@pytest.mark.parametrize(("answer", "cards", "specials"), [(JOKER, 17, 0), (PASS, 18, 2)])
def test_a_joker_may_be_spent_or_kept(answer, cards, specials):
    env = with_specials(["joker"])
    play(env, DUCK, PASS, PASS, PASS)
    assert legal(env) == [PASS, JOKER]
    play(env, answer)
    assert outcome(env) == ([cards, 18, 18], [specials, 0, 0])


def test_extras_stack_and_forbid_a_pass_until_all_cards_are_laid():
    env = with_specials(["extra", "extra"])
    for action, owed in [(EXTRA, 2), (CAT, 1), (EXTRA, 2), (CAT, 1)]:
        env.step(action)
        assert (env.agent_selection, seen(env)["owed"]) == ("player_0", owed)
        assert PASS not in legal(env)
    env.step(DOG)
    assert (env.agent_selection, seen(env)["owed"]) == ("player_1", 0)


def test_an_extra_needs_a_card_to_spare_and_the_last_card_is_a_pass():
    env = with_specials(["extra"])
    play(env, HAND[0], PASS, PASS, *HAND[1:8])
    assert EXTRA in legal(env)
    play(env, HAND[8])
    assert legal(env) == [PIG, PASS]
    play(env, PIG)
    assert not seen(env)["snake_seat"].any()


def test_used_specials_go_under_the_pile_before_those_who_failed_draw():
    env = dealt({"piles": [HAND] * 3, "rolls": [roll()] * 2}, specials=(1, 0, 0))
    play(env, PIG, PIG, PASS, PASS, PASS)
    assert outcome(env)[1] == [1, 0, 0]
    play(env, PIG, PASS, HIDE + SHEEP, PASS, PASS)
    assert outcome(env) == ([17, 18, 18], [0, 1, 0])


def test_failures_show_cards_until_they_are_discarded():
    env = dealt({"piles": [HAND] * 3, "rolls": [roll(), roll(CAT)]})
    play(env, CAT, PASS, PASS, CAT, PASS)
    assert seen(env, 1)["shown"][2, CAT] == 2
    play(env, PASS, PASS, CAT, PASS)
    assert seen(env, 1)["shown"][2, CAT] == 1


def test_the_hand_is_filled_up_from_the_pile_and_the_start_moves_on():
    env = with_dice(CAT, CAT)
    play(env, CAT, PASS, PASS, CAT, PASS)
    assert seen(env)["hand"].tolist() == [HAND[2:12].count(animal) for animal in range(9)]
    assert env.agent_selection == "player_1"


def test_those_with_the_fewest_cards_share_the_win():
    env = with_dice(CAT, CAT, goal=17)
    play(env, CAT, CAT, PASS, PASS, PASS)
    assert list(env.rewards.values()) == [0.25, 0.25, -0.5]
    assert all(env.terminations.values())
    assert seen(env)["phase"] == 4


def test_a_game_without_a_winner_is_truncated_and_pays_nothing():
    env = with_dice(max_rounds=2)
    play(env, *[PASS] * 6)
    assert all(env.truncations.values())
    assert not any(env.terminations.values())
    assert not any(env.rewards.values())


def test_the_start_player_calls_after_each_tick_but_the_last():
    env = with_dice(CAT, looks=None, max_look=3)
    assert (legal(env), seen(env)["hand"].sum()) == ([LOOK, STOP], 0)
    play(env, STOP, LOOK)
    assert (seen(env)["phase"], legal(env)) == (1, [LOOK, STOP])
    play(env, LOOK)
    assert [seen(env)[key] for key in ("phase", "hand_ticks", "dice_ticks")] == [2, 1, 3]


def test_only_dice_of_animals_in_mind_are_noticed_without_a_glance():
    env = with_dice(CAT, 2, 2, memory={"hand": 100, "focus": 100, "glance": 0, "slip": 0})
    assert seen(env)["dice_recalled"].tolist() == [0, 0, 0, 1, 0, 0, 0, 12, 0]


def test_glimpses_go_round_from_the_start_players_left():
    env = with_dice(CAT, glimpse=True, looks=(1, 2))
    for seat, action, dice in [(1, LOOK, 15), (2, LOOK, 15), (0, LOOK, 15), (1, LOOK, 0)]:
        assert (env.agent_selection, legal(env)) == (f"player_{seat}", [action])
        assert [seen(env, s)["dice_recalled"].sum() for s in range(3)] == [
            dice * (s == seat) for s in range(3)
        ]
        env.step(action)
    play(env, LOOK)
    assert legal(env) == [STOP]


def test_rounds_past_the_dealt_rolls_have_the_seeds_own_dice():
    rigged, plain = dealt({"rolls": [roll(CAT), roll(DOG)]}), dealt({})
    for expected in (roll(CAT), roll(DOG)):
        assert view(rigged.state())["dice"].tolist() == expected
        play(rigged, PASS, PASS, PASS)
        play(plain, PASS, PASS, PASS)
    assert view(rigged.state())["dice"].tolist() == view(plain.state())["dice"].tolist()

import io
import itertools

import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from PIL import Image

import dackel_env
from dackel_agents import SoloEnv, SoloVectorEnv
from dackel_env import Action, DackelError, FeaturesWrapper, view
from dackel_env._render.pictures import paint, portrait
from dackel_env._shared import scene_in
from playing import CAT, DOG, dealt, moves_of, pile, play, roll


def test_the_text_shows_the_table_or_one_seats_view():
    env = dealt({"piles": [pile(CAT)] * 2, "rolls": [roll(DOG)]}, num_players=2, render_mode="ansi")
    play(env, CAT)
    assert "The snake: cat (player_0)" in env.render()
    assert env.render().count("hand: dog dog duck") == 2
    assert "hand: ? ? ? ? ? ? ? ? ?\n" in env.render("player_1")


def test_a_settlement_stays_on_show_during_the_next_hand_look():
    env = dealt({"piles": [pile(CAT)] * 3, "rolls": [roll(CAT)]}, looks=None, render_mode="ansi")
    play(env, Action.STOP, Action.STOP, CAT, CAT, *[Action.PASS] * 3)
    assert "The last settlement: cat +die (player_0), cat BARE (player_1)" in env.render("player_2")


def test_the_cards_shown_as_bare_are_the_engines():
    env, settlements = dackel_env.env(num_players=4, max_rounds=40), 0
    env.reset(seed=0)
    for _ in moves_of(env, np.random.default_rng(0)):
        state = view(env.state())
        if state["phase"] == 3:
            snake = scene_in(env, None).snake
            bare = sum(not card.has_die for card in snake if card.seat == state["turn"])
            assert bare == state["settled_bare"][state["turn"]]
            settlements += 1
    assert settlements > 5


def test_pictures_keep_their_size_and_show_each_card_up_to_the_longest_snake():
    env = dealt({}, num_players=5, render_mode="rgb_array")
    pictures = []
    for count in range(50):
        env.step(int(env.last()[0]["action_mask"].argmax()))
        pictures += [env.render()] if count % 8 == 0 else []
    assert len({picture.shape for picture in pictures}) == 1
    assert len({picture[148:278].tobytes() for picture in pictures}) == len(pictures)


def test_accents_in_a_name_are_drawn_as_letters():
    scene = scene_in(dealt({}), None)
    pictures = {paint(scene.named((name, "b", "c"))).tobytes() for name in "äöüßéłж"}
    assert len(pictures) == 7


def test_no_two_animals_look_alike_when_small():
    small = [np.asarray(portrait(animal, 16), float) for animal in range(9)]
    assert min(np.abs(a - b).mean() for a, b in itertools.combinations(small, 2)) > 30


def test_a_wrong_or_missing_mode_is_named():
    with pytest.raises(DackelError, match="did you mean 'rgb_array'"):
        dackel_env.env(render_mode="rgb-array")
    with pytest.warns(UserWarning, match="set render_mode"):
        assert dealt({}).render() is None


def test_a_seat_sees_who_is_to_move_and_that_its_own_card_lies_face_down():
    deal = {"piles": [pile(CAT)] * 2, "rolls": [roll()]}
    env = dealt(deal, num_players=2, specials=(1, 0, 0), render_mode="ansi")
    play(env, DOG, *[Action.PASS] * 3, Action.HIDE_CAT)
    own = FeaturesWrapper(env).render("player_0")
    assert "cat face down (player_0)" in own
    assert "> player_0" in env.render("player_1")
    assert "? face down (player_0)" in env.render("player_1")


def test_a_card_that_a_joker_saved_is_not_bare():
    deal = {"piles": [pile(CAT)] * 2, "rolls": [roll()] * 2}
    env = dealt(deal, num_players=2, goal=17, specials=(0, 0, 1), render_mode="ansi")
    play(env, DOG, Action.PASS, Action.PASS, CAT, DOG, Action.PASS, Action.PASS)
    assert "cat BARE (player_1), dog BARE (player_0)" in env.render()
    env.step(Action.JOKER)
    for agent in (None, "player_0", "player_1"):
        assert "cat BARE (player_1), dog +joker (player_0)" in env.render(agent)


def test_smaller_material_shows_its_own_hands_and_dice():
    env = dackel_env.env(preset="small", render_mode="ansi")
    env.reset(seed=0)
    for agent in (None, "player_0"):
        lines = env.render(agent).splitlines()
        assert len(lines[1].split(": ")[1].split()) == 4
        assert [len(line.split()) - 1 for line in lines if "hand:" in line] == [3, 3]


def test_a_notebook_shows_a_picture_and_a_short_repr():
    env, formats = dackel_env.env(), DisplayFormatter().format
    assert formats(env)[0] == {"text/plain": "<DraufEnv for 3 players, not reset>"}
    games = (env, FeaturesWrapper(env), SoloEnv(), SoloVectorEnv(2))
    for game in games:
        game.reset(seed=7)
        shown, _ = formats(game)
        assert Image.open(io.BytesIO(shown["image/png"])).width == 864
        assert len(shown["text/plain"]) < 80

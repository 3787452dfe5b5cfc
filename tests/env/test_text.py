import re

import numpy as np
import pytest

import dackel_env
from dackel_env import Action, DackelError, describe, describe_rules, parse_action, view
from dackel_env._base.terms import ANIMAL_NAMES, SPECIAL_NAMES
from playing import dealt, moves_of

PHASES = ("at their hands", "at the dice", "box is shut", "box is open", "is over")
NUMBERS = {
    "goal": r"(\d+) or fewer",
    "hand_ticks": r"(\d+) of the hand look",
    "dice_ticks": r"(\d+) of the dice look",
    "max_look": r"at most (\d+)",
    "specials_left": r"pile holds (\d+)",
    "owed": r"owes (\d+)",
}
TALLIES = {
    "settled_dice": "last opened:",
    "hand_recalled": "in the hand look:",
    "dice_recalled": "you (?:recall|glimpse now):",
    "hand": "Your hand:",
}
NUMBERS_BY_SEAT = {
    "cards_left": r"(\d+) cards? left",
    "special_count": r"(\d+) special",
    "hidden": r"(\d+) cards? face down",
    "settled_bare": r"(\d+) bare",
}


def found(pattern, text, otherwise=""):
    match = re.search(pattern, text)
    return match[1] if match else otherwise


def tally(label, text, names=ANIMAL_NAMES):
    line = found(f"{label}(.*)", text)
    return [int(found(rf"(\d+) {name}", line, 0)) for name in names]


def read_back(text):
    """The observation and the mask, from nothing but their description."""
    observation = np.zeros(330, np.int8)
    seen = view(observation)
    table, *players, own, moves = text.split("\n\n")
    (seen["phase"],) = (phase for phase, words in enumerate(PHASES) if words in table)
    seen["my_turn"], seen["glimpse"] = "It is your turn" in table, "only once" in own
    seen["num_players"] = len(players)
    seen["start_seat"] = int(found(r"start player: opponent (\d)", table, 0))
    seen["specials"] = tally("Your special cards:", own, SPECIAL_NAMES)
    for name, pattern in NUMBERS.items():
        seen[name] = int(found(pattern, table, 0))
    for name, label in TALLIES.items():
        seen[name] = tally(label, text)
    for seat, player in enumerate(players):
        for name, pattern in NUMBERS_BY_SEAT.items():
            seen[name][seat] = int(found(pattern, player, 0))
        seen["owned"][seat], seen["shown"][seat] = tally("left:", player), tally("drawn:", player)
        seen["memory"][seat] = [int(rate) for rate in re.findall(r"(\d+)%", player)]
        seen["passed"][seat] = "Passed" in player
    for place, (card, who) in enumerate(re.findall(r"(\w+) \((?:you|opponent (\d))\)", table)):
        seat = int(who or 0)
        seen["snake_seat"][place] = seat + 1
        seen["snake_animal"][place] = (*ANIMAL_NAMES, "down").index(card) + 1
        seen["laid"][seat] += [card == name for name in ANIMAL_NAMES]
    legal = [parse_action(move) for move in found(": (.*)", moves).split(", ") if move != "none."]
    return observation, np.isin(np.arange(23), legal)


def test_a_description_holds_all_that_the_observation_does():
    ever_set = np.zeros(330, bool)
    for options in (
        {"num_players": 2, "goal": 12, "memory": ["sharp", "hazy"]},
        {"num_players": 5, "glimpse": True, "max_look": 2, "max_rounds": 12},
    ):
        env = dackel_env.env(**options)
        env.reset(seed=1)
        for _ in moves_of(env, np.random.default_rng(0)):
            for agent in {env.agent_selection, "player_0"}:
                observation, mask = env.observe(agent).values()
                read, read_mask = read_back(describe(observation, mask))
                assert np.array_equal(read, observation)
                assert np.array_equal(read_mask, mask)
                ever_set |= observation > 0
    fields = view(ever_set.view(np.int8))
    assert all(fields[name].any() for name in fields.dtype.names)


def test_only_one_real_observation_is_described():
    env, step = dealt({}), dackel_env.Batch(2).reset(0)
    observation, mask = env.last()[0].values()
    for arguments, message in [
        ((step.observation, step.action_mask), "one observation"),
        ((env.state(), mask), "not a state"),
        ((dackel_env.features(observation), mask), "int8"),
        ((observation + 20, mask), "outside"),
    ]:
        with pytest.raises(DackelError, match=message):
            describe(*arguments)


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        (None, ["3 players", "18 cards", "15 dice", '"stop"', "3 hides, 3 extras"], ["glimpse"]),
        ({"looks": (1, 2), "glimpse": True}, ["lasts 1 tick, and the dice look 2"], ['"stop"']),
        ({"specials": (0, 0, 1), "goal": 1}, ["pile of 1 joker.", "with 1 card or"], ["Hide"]),
        ({"max_look": 1, "max_rounds": 1}, ["lasts 1 tick", "one round"], ['"look"', "special"]),
        (
            {"animals": 2, "dice": 2, "dice_faces": [[0] * 4 + [1] * 5, [0] * 5 + [1] * 4]},
            ["equally", "up to 4 cards"],
            ["cat"],
        ),
        ({"dice_faces": [range(6)] * 15}, ["dog 17%", "pig 0%"], ["equally"]),
        (
            {"preset": "tiny"},
            ["4 cards", "dog, duck.", "2 dice", "hand of 2", "one round"],
            ["cat", "special"],
        ),
    ],
)
def test_the_rules_follow_the_options(options, said, unsaid):
    rules = describe_rules(options)
    assert [words for words in said + unsaid if words in rules] == said


def random_options(rng):
    """Games from all corners of what the options allow."""
    animals, dice, max_look = rng.integers([2, 1, 1], [5, 5, 4]).tolist()
    faces = [rng.integers(animals, size=rng.integers(1, 10)).tolist() for _ in range(dice)]
    return dackel_env.Options(
        num_players=int(rng.integers(2, 6)),
        animals=animals,
        dice=dice,
        hand_size=int(rng.integers(1, 11)),
        max_look=max_look,
        looks=rng.integers(1, max_look + 1, 2).tolist() if rng.random() < 0.4 else None,
        glimpse=bool(rng.integers(2)),
        goal=int(rng.integers(2 * animals + 2)) if rng.random() < 0.9 else 17,
        max_rounds=int(rng.choice([1, 5])),
        specials=rng.integers(3, size=3).tolist(),
        **({"dice_faces": faces} if rng.random() < 0.5 else {}),
    )


def test_what_is_said_of_a_game_is_what_happens_in_it():
    rng = np.random.default_rng(0)
    for seed in range(60):
        options = random_options(rng)
        env, rules = dackel_env.env(options=options), describe_rules(options)
        env.reset(seed=seed)
        pile, ever_legal, starters = 2 * options.animals, np.zeros(23, bool), set()
        assert int(found(r"hand of (?:up to )?(\d+)", rules)) == view(env.state())["hand"][0].sum()
        assert not [name for name in ANIMAL_NAMES[options.animals :] if name in rules]
        for _ in moves_of(env, rng):
            observation, mask = env.last()[0].values()
            text, seen = describe(observation, mask), view(observation)
            assert int(found(NUMBERS["goal"], text + rules, 0)) < pile
            assert ("No round follows" in text) == (options.goal >= pile) or "is over" in text
            if mask[Action.LOOK] and mask[Action.STOP]:
                assert found(NUMBERS["max_look"], text) == found(NUMBERS["max_look"], rules)
            if seen["phase"] == 2 and (fixed := re.search(r"lasts (\d) t.*look (\d)", rules)):
                assert [seen["hand_ticks"], seen["dice_ticks"]] == [*map(int, fixed.groups())]
            if seen["phase"] < 4:
                starters.add(int(view(env.state())["start_seat"]))
            ever_legal |= mask.astype(bool)
        has_one_round = options.goal >= pile or options.max_rounds == 1
        assert ("has one round" in rules) == has_one_round == ("starts a round" not in rules)
        assert len(starters) == 1 or not has_one_round
        assert "special" not in rules or not has_one_round
        assert ever_legal[Action.LOOK] or '"look"' not in rules


@pytest.mark.parametrize("preset", ["small", "memory-easy"])
def test_a_game_of_one_round_with_fixed_looks_has_no_goal_and_no_longest_look(preset):
    env = dackel_env.env(preset=preset)
    env.reset(seed=0)
    for _ in moves_of(env, np.random.default_rng(0)):
        text = describe(**env.last()[0])
        assert "No round follows" in text
        assert not re.search("or fewer|at most", text)


def test_the_short_description_has_what_decides_a_move():
    env = dackel_env.env(preset="small")
    env.reset(seed=7)
    env.step(Action.LAY_DOG)
    env.step(Action.PASS)
    assert describe(**env.last()[0], short=True).splitlines() == [
        "Snake: dog (you).",
        "Your hand: 1 duck, 1 rabbit.",
        "Out of the round: opponent 1.",
        "Dice you recall: 1 dog, 1 duck.",
        "Your legal moves: lay duck, lay rabbit, pass.",
    ]


@pytest.mark.parametrize("preset", [None, "small", "memory-easy"])
def test_the_short_prompt_is_short_and_lists_the_same_moves(preset):
    batch, rng = dackel_env.Batch(4, preset=preset), np.random.default_rng(0)
    step = batch.reset(seed=0)
    for _ in range(40):
        for seen in zip(step.observation, step.action_mask, strict=True):
            short, full = describe(*seen, short=True), describe(*seen)
            assert short.splitlines()[-1] == full.splitlines()[-1]
            assert tally("Dice you (?:recall|glimpse now):", short) == tally(
                TALLIES["dice_recalled"], full
            )
            assert len(short) < len(full) / 2
        step = batch.step((rng.random(step.action_mask.shape) * step.action_mask).argmax(1))
    rules = describe_rules(batch.options, short=True)
    assert len(rules) < len(describe_rules(batch.options)) / 3
    assert ('"joker"' in rules, '"stop"' in rules) == (preset is None,) * 2

"""Reading a move from what a person or a model writes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dackel_env import Action, DackelError, parse_action
from dackel_env._text.parsing import move_name

PHRASES = {
    Action.LAY_CAT: [
        *("Lay KATZE", "cat", "**Lay the cat.**", "I will lay a cat card", "play cat", "lay 3"),
        *("Answer: “lay\N{NO-BREAK SPACE}cat”", "Ich lege die Katze.", "My move is lay cat"),
        *("3", " 3\r\n", "**3**", "\ufeff3", "<think>Hm.</think>\n3", "The answer is cat"),
    ],
    Action.LAY_DOG: ["0", "lay 0", "Dackel", "I choose the dog."],
    Action.HIDE_CAT: ["h 3", "hide 3", "Katze verdeckt", "lege verdeckt Katze", "cat, face down"],
    Action.HIDE_PIG: ["I'll lay a pig face-down", "Ich lege das Schwein verdeckt"],
    Action.PASS: ["p", "P", "I choose to pass.", "Ich passe", "I pass!", "I\u2019m going to pass"],
    Action.EXTRA: ["e", "I play an extra", "use my extra card"],
    Action.JOKER: ["j", "use joker", "I will use my jokers."],
    Action.LOOK: ["look on", "I say look"],
    Action.STOP: ["WUFF!", "Karten hinlegen!", "stop looking"],
}
WRAPPERS = [
    "<think>\nlay duck?\npass\n</think>\n\nMOVE",
    "The template opened this thought. Lay duck.</think>MOVE",
    "```\nMOVE\n```",
    "Here is my move:\n```text\nMOVE\n```\n",
    "\\boxed{MOVE}",
    "No duck is left. So the answer is $\\boxed{\\text{MOVE}}$.",
    "\\[\n\\boxed{MOVE}\n\\]",
    '{"move": "MOVE"}',
    'Sure!\n```json\n{\n  "reasoning": "not the duck",\n  "action": "MOVE"\n}\n```',
    "1. MOVE",
    "- MOVE",
    "1. I recall no duck.\n2. The snake is empty.\n3. MOVE",
    "Final answer: MOVE",
    "Action: MOVE",
    "Move 2: MOVE",
    "The duck is risky.\r\n\r\n**Final Answer:** `MOVE`\r\n",
    "The duck is risky. Final answer: MOVE.",
    "Move: lay duck\nNo, wait.\nFinal answer: MOVE",
    "### Final answer:\n\n**MOVE**",
    "Action: MOVE\nReason: the duck is gone.",
    "I think so. <answer>MOVE</answer>",
    "I do not recall a duck.\nMOVE",
]
PROSE = [
    *("I will lay 1 card.", "Move 2:", "i.e.,", "</p>", "<p>", "e.g.", "1.", "(2)", "[3]", "- 3"),
    *("I will lay 2 cats", "lay 1 cat", "a 3", "the 1 card", "Move 2", "I 4", "is 0", "Answer: 3"),
    *("", " \n", "9", "-3", "lay -3", "0.3", "hide", "cat dog", "pass cat", "cat or pass"),
    *("don't lay cat", "I could pass", "Should I pass?", "pass?", "~~pass~~", "Look,", "Cat:"),
    *("The cat is risky. I pass", "lay cat\nNo, that is too risky.", "Let me count.\n3"),
    *("<think>I will\npass", "<think>pass</think>", "Final answer:", "Final answer: not pass"),
    *("My options:\n1. lay cat (risky)\n2. pass", "- lay cat\n- pass", "lay cat\npass"),
    *("Move 1: lay cat\nMove 2: pass", "I recall:\n- 2 cow\n- dog", "My hand:\ncat"),
    *("What I must not do:\nlay cat", "\\boxed{lay cat} or \\boxed{pass}", "\\boxed{3}"),
    *("\\boxed{lay cat} would be wrong", "I should not \\boxed{pass}", '{"action": 3}'),
    *('{"action": "lay cat", "face_down": true}', '{"move": "pass", "move": "lay cat"}'),
    *('{"avoid": "lay cat"}', "<answer>pass</answer> or <answer>cat</answer>"),
    *(3, None),
]
WORDS = ("I", "will", "lay", "a", "card", "the", "move", "is", "3", "0", "p", "e", "j", "answer")
PIECES = (*WORDS, "pass", "cat", "hide", "<think>", "</think>", "```", "\\boxed{", "Action:")


def read(text):
    try:
        return parse_action(text)
    except DackelError:
        return None


def test_moves_are_read_as_people_and_models_write_them():
    typed = {text: action for action, texts in PHRASES.items() for text in texts}
    typed |= {action.name: action for action in Action}
    typed['{"action": "hide", "animal": "cow"}'] = Action.HIDE_COW
    assert {text: read(text) for text in typed} == typed


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_every_move_is_read_in_the_wrappers_that_models_use(wrapper):
    assert [read(wrapper.replace("MOVE", move_name(action))) for action in Action] == [*Action]


@pytest.mark.parametrize("text", PROSE)
def test_what_is_not_one_move_is_never_guessed(text):
    with pytest.raises(DackelError, match="move"):
        parse_action(text)


@given(st.lists(st.text() | st.sampled_from([*PIECES, *' \n{}[]":.-<>'])).map("".join))
def test_any_text_is_one_move_or_is_refused(text):
    action = read(text)
    assert action is None or isinstance(action, Action)


@given(st.lists(st.sampled_from([each for each in WORDS if each != "lay"]), min_size=2))
def test_a_shorthand_among_other_words_is_no_move(words):
    assert read(" ".join(words)) is None


@given(st.text(), st.sampled_from(Action))
def test_no_thinking_changes_the_move_after_it(thinking, action):
    assert parse_action(f"<think>{thinking}</think>{move_name(action)}") == action


@pytest.mark.parametrize(
    "piece", ["lay ", " ", "*", "{", '{"a":', "\\boxed{", ". ", "- cat\n", "<move>"]
)
def test_a_reply_that_repeats_itself_without_end_is_refused(piece):
    assert read(piece * 20_000 + "x") is None

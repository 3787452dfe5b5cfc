"""`TextAgent` and its store, outside of a tournament."""

import itertools
import json
import re
import threading
from collections import Counter

import numpy as np
import pytest

import dackel_env
from chat_server import careful
from dackel_agents import TextAgent, Turns, choose
from dackel_agents._core.outage import OutageError
from dackel_agents._text.replies import Replies
from dackel_env import Action, Batch, DackelError, describe, describe_rules, view


def first_turns(games, preset="small"):
    batch = Batch(games, preset=preset)
    step = batch.reset(seed=7)
    return Turns(
        step.observation, step.action_mask, step.uniform, range(games), None, batch.options
    )


def rows_of(turns, rows):
    columns = (turns.observation, turns.action_mask, turns.uniform)
    return Turns(*(column[rows] for column in columns), range(len(rows)), options=turns.options)


class Script:
    """Gives these replies in turn, and raises those that are errors."""

    def __init__(self, *replies):
        self.replies, self.prompts = itertools.cycle(replies), []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        if isinstance(reply := next(self.replies), Exception):
            raise reply
        return reply(prompt) if callable(reply) else reply


def test_each_row_gets_the_answer_to_its_own_prompt():
    turns = first_turns(40)
    positions = map(describe, turns.observation, turns.action_mask)
    expected = [dackel_env.parse_action(careful(position)) for position in positions]
    assert TextAgent(script := Script(careful)).act(turns).tolist() == expected
    assert len(set(expected)) == 4
    assert all(prompt.startswith(describe_rules(turns.options)) for prompt in script.prompts)


def test_as_many_calls_as_allowed_are_under_way_at_once_and_no_more():
    all_there, threads = threading.Barrier(8, timeout=60), set()

    def ask(_):
        threads.add(threading.get_ident())
        all_there.wait()
        return "pass"

    assert (TextAgent(ask, concurrency=8, patience=0.01).act(first_turns(24)) == Action.PASS).all()
    assert len(threads) == 8


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (None, "no answer"),
        ("<think>I should", "no answer"),
        ("I will lay 1 card. \ud83d", "exactly one move"),
        ("lay pig", '"lay pig" is not legal'),
    ],
)
def test_a_bad_reply_is_asked_for_again_once_with_the_reason(bad, reason):
    script = Script(bad, "pass")
    assert TextAgent(script).act(first_turns(1)).tolist() == [Action.PASS]
    first, second = script.prompts
    assert second.encode().startswith(first.encode())
    assert reason in second.removeprefix(first)
    script = Script(bad)
    assert TextAgent(script).act(first_turns(1)).tolist() == [-1]
    assert len(script.prompts) == 2


def test_a_failed_call_is_repeated_and_is_no_bad_reply():
    script = Script(OSError("503"), TimeoutError(), "hm", OSError("503"), "pass")
    assert TextAgent(script, patience=5).act(first_turns(1)).tolist() == [Action.PASS]
    assert len(script.prompts) == 5


def test_a_service_that_stays_down_is_an_outage_and_its_replies_are_kept(tmp_path):
    def act(ask):
        replies = Replies(tmp_path / "r.jsonl")
        return replies.lend_to(lambda: TextAgent(ask, 4, patience=0.05)).act(first_turns(20))

    with pytest.raises(OutageError, match=r"no call succeeded for 0\.05 s: OSError: gone"):
        act(Script(*[careful] * 9, *[OSError("gone")] * 10_000))
    assert np.array_equal(act(script := Script(careful)), TextAgent(careful).act(first_turns(20)))
    assert len(script.prompts) == 11


def test_a_busy_service_is_not_given_up_while_it_works_on_a_call():
    numbers, often_refused, is_free = itertools.count(), threading.Event(), threading.Event()

    def ask(_):
        if (number := next(numbers)) == 0:
            assert often_refused.wait(60)
            is_free.set()
        elif number == 30:  # The pauses so far add up to more than the patience.
            often_refused.set()
        if not is_free.is_set():
            raise OSError("429")
        return "pass"

    assert TextAgent(ask, patience=0.3).act(first_turns(2)).tolist() == [Action.PASS] * 2


def test_a_stored_reply_is_found_in_any_batch_and_with_any_wording(tmp_path, monkeypatch):
    path, turns = tmp_path / "replies" / "0.jsonl", first_turns(12)
    replies = Replies(path)
    ask = Script(lambda prompt: careful(prompt) if "was refused" in prompt else "hm")
    agent = replies.lend_to(lambda: TextAgent(ask, concurrency=1))
    actions, said = agent.act(turns), replies.take_said()
    assert [[each.refusal is None for each in said[row]] for row in said] == [[False, True]] * 12
    assert replies.take_said() == {}

    monkeypatch.setattr("dackel_agents._text.prompts.REQUEST", "Your move?")
    later, script, rows = Replies(path), Script("pass"), [7, 3, 3]
    assert np.array_equal(
        later.lend_to(lambda: TextAgent(script)).act(rows_of(turns, rows)), actions[rows]
    )
    assert list(later.take_said().values()) == [said[row] for row in rows]
    assert not script.prompts
    assert later.usage() == {"calls": 24, "input_tokens": None, "output_tokens": None}


def test_the_name_of_a_decision_never_changes(tmp_path):
    Replies(tmp_path / "r").lend_to(lambda: TextAgent(Script("pass"))).act(first_turns(1))
    assert json.loads((tmp_path / "r").read_text())["key"] == "7ff53727e7091d4d5c45b5d859573653-1"


def test_rows_of_the_same_decision_share_one_call():
    script = Script("pass")
    TextAgent(script).act(rows_of(first_turns(2), [0, 1, 0, 0]))
    assert len(script.prompts) == 2


def test_a_line_that_a_kill_tore_costs_only_its_own_call(tmp_path):
    def calls_made():
        script = Script("pass")
        Replies(path).lend_to(lambda: TextAgent(script)).act(first_turns(5))
        return len(script.prompts)

    path = tmp_path / "r.jsonl"
    assert calls_made() == 5
    path.write_bytes(path.read_bytes()[:-20])
    assert [calls_made(), calls_made()] == [1, 0]
    path.write_text(path.read_text().replace('"text": "pass"', '"text": 1', 1))
    with pytest.raises(DackelError, match=r"line 1 of .* is damaged"):
        Replies(path)


def test_no_more_calls_are_made_once_their_replies_cannot_be_stored(tmp_path):
    (tmp_path / "file").touch()
    replies, script = Replies(tmp_path / "file" / "r.jsonl"), Script("pass")
    with pytest.raises(OutageError, match="cannot store a reply"):
        replies.lend_to(lambda: TextAgent(script, concurrency=1)).act(first_turns(5))
    assert len(script.prompts) == 1


def test_the_store_reaches_agents_inside_another_and_keeps_them_apart():
    replies, turns = Replies(None), first_turns(1)
    pair = replies.lend_to(lambda: [TextAgent(Script("pass")), TextAgent(Script("?"))])
    assert [agent.act(turns)[0] for agent in pair] == [Action.PASS, -1]
    assert (replies.models, replies.usage()["calls"]) == ((None, None), 3)

    replies, made_before = Replies(None), TextAgent(careful)
    replies.lend_to(object)
    assert replies.models == ()
    replies.lend_to(lambda: made_before).act(turns)
    assert replies.usage()["calls"] == 1


def test_in_glimpse_mode_a_prompt_holds_the_glimpses_of_its_own_game_and_round():
    options = {"num_players": 2, "looks": (1, 3), "goal": 10, "max_rounds": 3}
    glimpsing, open_game = (Batch(3, glimpse=glimpse, **options) for glimpse in (True, False))
    script, rounds = Script(careful), set()
    agents = [TextAgent(script, concurrency=1) for _ in range(2)]
    step, told = glimpsing.reset(seed=1), open_game.reset(seed=1)
    for _ in range(60):
        actions, is_laying = np.zeros(3, int), view(step.observation)["phase"] >= 2
        for row, seat in enumerate(step.seat):
            script.prompts.clear()
            columns = (step.observation[row], step.action_mask[row], step.uniform[row])
            (actions[row],) = agents[seat].act(Turns(*columns, row, False, glimpsing.options))
            assert len(script.prompts) == (step.action_mask[row].sum() > 1)
            for prompt in script.prompts:
                glimpses = re.findall("you glimpsed: (.*)", prompt)
                recall = describe(told.observation[row], told.action_mask[row])
                assert counts(glimpses) == counts(re.findall("you recall: (.*)", recall))
                has_laid = "(you)" in re.search("The snake, .*", prompt)[0]
                assert ("> Final answer: lay" in prompt) == has_laid
                rounds.add(view(step.observation[row])["settled_dice"].any())
        step, told = glimpsing.step(actions), open_game.step(actions, where=is_laying)
    assert rounds == {False, True}


def counts(lines):
    pairs = re.findall(r"(\d+) (\w+)", " ".join(lines))
    return Counter(animal for count, animal in pairs for _ in range(int(count)))


def test_it_plays_a_whole_game_of_the_environment():
    env, agent = dackel_env.env(num_players=2, goal=12), TextAgent(careful)
    env.reset(seed=3)
    for _ in env.agent_iter():
        env.step(choose(agent, env))
    assert max(env.record().rewards) > 0


def test_turns_without_options_are_of_the_printed_game():
    step, script = Batch(1, num_players=4).reset(seed=7), Script("stop")
    TextAgent(script).act(Turns(step.observation, step.action_mask, step.uniform))
    assert script.prompts[0].startswith(describe_rules({"num_players": 4}))
    small = first_turns(1)
    with pytest.raises(DackelError, match="give the options"):
        TextAgent(script).act(Turns(small.observation, small.action_mask, small.uniform))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("gpt",), "ask must be a function"),
        ((careful, 0), "concurrency"),
        ((careful, 1, float("nan")), "patience"),
        ((lambda _: {"text": "pass"},), "return a text or None, not a dict"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(DackelError, match=message):
        TextAgent(*arguments).act(first_turns(1))

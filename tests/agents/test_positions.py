"""Single positions for language models: their values, the reward, and the score."""

import json
from functools import cache

import numpy as np
import pytest

from chat_server import careful, completion, serving
from dackel_agents import (
    TextAgent,
    Turns,
    action_values,
    move_reward,
    positions,
    score_positions,
)
from dackel_env import Batch, DackelError, move_name, parse_action


@cache
def tiny(n=40, **keywords):
    return positions(n, preset="tiny", **keywords)


def prompts_of(rows):
    return [row["prompt"][0]["content"] for row in rows]


@pytest.mark.parametrize("short", [False, True])
def test_a_row_has_the_prompt_that_an_agent_sends_and_the_exact_values(short):
    rows = tiny(short_prompt=short)
    by_prompt, compared = dict(zip(prompts_of(rows), rows, strict=True)), 0
    batch = Batch(30, preset="tiny")
    batch.reset(seed=1)
    turns, sent = Turns.from_batch(batch), []
    TextAgent(lambda prompt: sent.append(prompt) or "pass", 1, short_prompt=short).act(turns)
    for prompt, values in zip(sent, action_values(turns), strict=True):
        if row := by_prompt.get(prompt):
            legal = np.flatnonzero(~np.isnan(values))
            assert row["values"] == pytest.approx({move_name(each): values[each] for each in legal})
            assert values[parse_action(row["best"])] == np.nanmax(values)
            assert row["completion"] == [{"role": "assistant", "content": row["best"]}]
            compared += 1
    assert compared >= 10


def test_positions_follow_from_the_seed_and_are_plain_data():
    assert json.loads(json.dumps(tiny(), allow_nan=False))[:10] == positions(10, preset="tiny")
    assert prompts_of(tiny(seed=1)) != prompts_of(tiny())
    assert [row["values"] for row in tiny(short_prompt=True)] == [row["values"] for row in tiny()]


def test_positions_are_varied_and_none_is_forced_or_repeated():
    rows = tiny(short_prompt=True)
    assert len(set(prompts_of(rows))) == len(rows)
    assert all(len(set(row["values"].values())) > 1 for row in rows)
    assert {row["best"] for row in rows} == {"lay dog", "lay duck", "pass"}
    snakes = {prompt.split("Snake: ")[1].split("\n")[0].count("(") for prompt in prompts_of(rows)}
    assert snakes >= {0, 1, 2}


def test_no_test_position_is_trained_on_under_any_seed():
    test = set(prompts_of(tiny(5, split="test", seed=3)))
    assert not test & set(prompts_of(tiny(80, split="train")))
    assert test & set(prompts_of(tiny(80)))


def test_a_game_with_looks_and_rounds_has_positions_of_each_kind():
    game = {"num_players": 2, "goal": 14, "judge": "trusting", "worlds": 8, "short_prompt": True}
    rows = positions(30, **game)
    assert {"stop", "pass"} <= {move for row in rows for move in row["values"]}
    assert all(0 <= value <= 1 for row in rows for value in row["values"].values())


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"n": 0}, "n must be"),
        pytest.param({"n": 1000}, r"only \d+ of 1,000 different", marks=pytest.mark.slow),
        ({"split": "validation"}, "split must be"),
        ({"glimpse": True}, "glimpse mode"),
        ({"short_prompt": "no"}, "short_prompt must be"),
    ],
)
def test_bad_arguments_are_named(keywords, message):
    with pytest.raises(DackelError, match=message):
        positions(**{"n": 5, "preset": "tiny"} | keywords)


def test_the_reward_is_the_moves_value_and_no_move_earns_less_than_any():
    # A Dataset gives every row the moves of all rows, and TRL passes many other keywords.
    values = {"lay dog": 0.0, "lay duck": None, "pass": 0.6}
    texts = ["lay dog", "<think>Hm.</think> Final answer: pass", "lay duck", "lay pig", "Woof", ""]
    chats = [[{"role": "assistant", "content": text}] for text in texts]
    for completions in (texts, chats):
        rewards = move_reward(completions=completions, values=[values] * 6, prompts=[], best=[])
        assert rewards == [0.0, 0.6, -1, -1, -1, -1]
    with pytest.raises(DackelError, match="1 completions for 2 positions"):
        move_reward(["pass"], [values] * 2)


def test_a_score_takes_one_call_a_position_and_counts_no_move_as_a_random_one():
    rows, sent = tiny(), []
    mute = score_positions(TextAgent(lambda prompt: sent.append(prompt)), rows)
    assert sorted(sent) == sorted(prompts_of(rows))
    assert (mute.illegal_rate, mute.cost) == (1, pytest.approx(mute.random_cost))
    passing = score_positions(["pass"] * len(rows), rows)
    costs = [row["values"][row["best"]] - row["values"]["pass"] for row in rows]
    assert (passing.illegal_rate, passing.cost) == (0, pytest.approx(np.mean(costs)))
    assert score_positions(TextAgent(careful), rows).cost < mute.cost / 2


def test_the_interval_covers_the_mean_cost_and_is_no_wider_than_it_must_be():
    rows, rng = tiny(80), np.random.default_rng(0)
    everything = score_positions(["pass"] * 80, rows)
    samples = [[rows[each] for each in rng.integers(80, size=60)] for _ in range(300)]
    intervals = np.array([score_positions(["pass"] * 60, each).cost_ci95 for each in samples])
    is_covered = (intervals[:, 0] <= everything.cost) & (everything.cost <= intervals[:, 1])
    assert 0.92 <= is_covered.mean() <= 0.99


def test_stored_replies_serve_only_their_own_model_and_a_cut_off_one_is_no_move(tmp_path):
    rows, out = tiny(), tmp_path / "replies.jsonl"
    with serving(trouble={1: completion("pass", "length")}.get) as server:
        first = score_positions(server.spec, rows, out)
        assert (score_positions(server.spec, rows, out), len(server.requests)) == (first, len(rows))
        assert first.illegal_rate == 1 / len(rows)
        with pytest.raises(DackelError, match="holds the replies of 'mock'"):
            score_positions(f"{server.spec},temperature=2", rows, out)
    with pytest.raises(DackelError, match="need the name of their model"):
        score_positions(TextAgent(careful), rows, tmp_path / "other.jsonl")


def test_a_file_that_holds_something_else_is_not_written_to(tmp_path):
    (tmp_path / "notes.csv").write_text("a,b\n")
    for out in (tmp_path, tmp_path / "notes.csv"):
        with pytest.raises(DackelError, match="no file of stored replies"):
            score_positions(TextAgent(careful, model="careful"), tiny(), out)
    assert (tmp_path / "notes.csv").read_text() == "a,b\n"

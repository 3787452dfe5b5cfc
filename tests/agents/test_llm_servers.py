"""Tournaments against mocks that behave as real servers are known to."""

import os
from pathlib import Path

import pytest

from chat_server import KEEP_ALIVE, careful, completion, serving
from dackel_agents import TextAgent, tournament
from dackel_env import DackelError, read_records

KEY = "sk-test-0123456789abcdef"
TOO_LONG = 400, {"error": {"message": "This model's maximum context length is 2048 tokens."}}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def play(agent, out="t", games=4, **keywords):
    how = {"field": "racer", "preset": "small", "on_illegal": "random"} | keywords
    return tournament({"model": agent}, games=games, out=out, **how)


def moves_in(out):
    return [list(record.actions) for record in read_records(f"{out}/records.jsonl")]


def careful_moves(**keywords):
    play(lambda: TextAgent(careful), "careful", **keywords)
    return moves_in("careful")


def exchanges():
    return [each for record in read_records("t/records.jsonl") for each in record.exchanges]


def usage_of(result):
    return result.summary["usage"][0]


@pytest.mark.parametrize("reason", ["abort", "insufficient_system_resource", "a_new_word"])
@pytest.mark.parametrize("stump", ["", "pass"])
def test_an_unfinished_reply_is_asked_for_again_and_its_tokens_count(reason, stump):
    with serving(
        trouble={1: completion(stump, reason), 3: completion(stump, reason)}.get
    ) as server:
        result = play(f"{server.spec},patience=5")
    assert moves_in("t") == careful_moves()
    assert not any(each.refusal for each in exchanges())
    assert usage_of(result)["output_tokens"] == 7 * len(server.requests)


@pytest.mark.parametrize("reason", ["abort", "a_new_word"])
def test_a_server_that_finishes_nothing_stops_the_tournament_and_it_goes_on_later(reason):
    with serving(trouble=lambda number: number > 3 and completion("", reason)) as server:
        with pytest.raises(DackelError, match=reason):
            play(f"{server.spec},patience=0.05")
        server.trouble = None
        play(server.spec)
    assert moves_in("t") == careful_moves()


def test_replies_with_an_unknown_finish_reason_are_played_once_it_is_named():
    with serving(answer=lambda prompt: completion(careful(prompt), "all_done")) as server:
        with pytest.raises(DackelError, match="finish_reason=WORD"):
            play(f"{server.spec},patience=0.05")
        paid = len(server.requests)
        play(f"{server.spec},finish_reason=all_done")
    assert moves_in("t") == careful_moves()
    assert not [each for each in server.requests[paid:] if each in server.requests[:paid]]


@pytest.mark.parametrize("reason", ["length", "stop"])
def test_a_reply_that_fills_the_context_is_one_bad_move_at_most(reason):
    def answer(prompt):
        if len(prompt) > 8000:
            return TOO_LONG
        return completion("Well, " * 2000, reason) if prompt == rambles_on() else careful(prompt)

    def rambles_on():
        return server.requests[0]["messages"][0]["content"]

    with serving(answer=answer) as server:
        play(f"{server.spec},concurrency=1")
    # A reply that was cut off is not quoted back, so the second attempt fits.
    refused = [each.refusal for each in exchanges() if each.refusal]
    assert len(refused) == {"length": 1, "stop": 2}[reason]


@pytest.mark.parametrize(
    "fault", [TOO_LONG, (200, {"choices": []}), (200, {"error": "flagged"}), (500, {})]
)
def test_a_prompt_that_always_fails_is_a_refused_reply_while_other_calls_succeed(fault):
    def answer(prompt):
        return fault if prompt == server.requests[0]["messages"][0]["content"] else careful(prompt)

    with serving(answer=answer) as server:
        result = play(f"{server.spec},patience=0.05,concurrency=1")
    (refused,) = [each for each in exchanges() if each.refusal]
    assert (refused.reply, result.summary["agents"][0]["illegal_rate"]) == (None, 0)
    assert usage_of(result)["calls"] == len(server.answered)


def test_added_games_go_on_even_if_every_one_of_their_prompts_is_refused():
    with serving() as server:
        play(server.spec, games=2)
        known = set(server.answered)
        server.answer = lambda prompt: careful(prompt) if prompt in known else TOO_LONG
        assert play(server.spec, games=4).summary["agents"][0]["illegal_rate"] > 0


def test_status_400_for_every_prompt_is_the_services_fault_even_after_good_calls():
    no_credit = 400, {"error": {"message": "Your credit balance is too low."}}
    with serving(trouble=lambda number: number > 5 and no_credit) as server:
        with pytest.raises(DackelError, match="credit balance"):
            play(server.spec)
        server.trouble = None
        play(server.spec)
    assert moves_in("t") == careful_moves()


def test_a_filtered_reply_is_refused_and_not_paid_for_again():
    with serving(trouble={1: completion("pass", "content_filter")}.get) as server:
        play(server.spec)
        paid = len(server.requests)
        for part in Path("t/parts").iterdir():
            part.unlink()
        play(server.spec)
    assert [each.refusal for each in exchanges() if each.refusal] == [
        "A content filter stopped it."
    ]
    assert len(server.requests) == paid


def test_content_in_parts_is_read():
    def answer(prompt):
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "pass"}]}
        return {"content": [thinking, {"type": "text", "text": careful(prompt)}, {"type": "new"}]}

    with serving(answer=answer) as server:
        play(f"{server.spec},patience=0.05")
    assert moves_in("t") == careful_moves()
    assert len(server.requests) == len(exchanges())
    assert exchanges()[0].reply.startswith("<think>pass")


@pytest.mark.parametrize(
    "counts",
    [
        {"completion_tokens": 4, "total_tokens": 1648},
        {"completion_tokens": 4},
        {"completion_tokens": 1548, "total_tokens": 1648},
        {"completion_tokens": 1548},
    ],
)
def test_reasoning_tokens_are_counted_once_however_the_server_reports_them(counts):
    usage = {"prompt_tokens": 100, "completion_tokens_details": {"reasoning_tokens": 1544}} | counts
    with serving(answer=lambda _: completion("pass", usage=usage)) as server:
        assert usage_of(play(server.spec, games=2))["output_tokens"] == 1548 * len(server.requests)


@pytest.mark.parametrize("listed", [["base"], ["base", "other"]])
def test_a_name_that_the_server_knows_but_does_not_list_plays(listed):
    with serving(answer=lambda prompt: completion(careful(prompt), model="base")) as server:
        server.listed = listed
        play(server.spec)
    assert moves_in("t") == careful_moves()


def test_the_same_model_at_another_url_goes_on():
    with serving() as first, serving() as second:
        play(first.spec, games=2)
        result = play(second.spec, games=4)
    assert moves_in("t") == careful_moves()
    assert len(first.answered) + len(second.answered) == usage_of(result)["calls"]
    assert len(exchanges()) == usage_of(result)["calls"]


@pytest.mark.parametrize("variable", ["http_proxy", "ALL_PROXY"])
def test_nothing_for_this_machine_goes_to_a_proxy(variable, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("MY_KEY", KEY)
    with serving(key=KEY) as server, serving() as proxy:
        connections = []
        proxy.verify_request = lambda *request: connections.append(request)
        monkeypatch.setenv(variable, proxy.url.removesuffix("/v1"))
        play(f"{server.spec},key_env=MY_KEY,patience=0.05", games=2)
    assert (connections, bool(server.answered)) == ([], True)


def test_blank_lines_do_not_keep_a_call_alive_past_its_timeout():
    with (
        serving(trouble=lambda _: KEEP_ALIVE) as server,
        pytest.raises(DackelError, match=r"timeout=0\.3"),
    ):
        play(f"{server.spec},timeout=0.3,patience=0.01", games=2)


def test_a_cache_key_is_no_secret():
    with serving() as server:
        play(f"{server.spec},extra.prompt_cache_key=dackel", games=2)
    assert server.requests[0]["prompt_cache_key"] == "dackel"

"""The spec `llm`, against a server of our own."""

import copy
import logging
import os
import pickle
import traceback

import numpy as np
import pytest

from chat_server import DROP, careful, serving
from dackel_agents import TextAgent, Turns
from dackel_agents._core.outage import OutageError
from dackel_agents._text.llm import llm
from dackel_agents._text.replies import Replies
from dackel_agents._text.secret import Key
from dackel_env import Batch, DackelError

KEY = "sk-test-0123456789abcdef"
URL = "http://127.0.0.1:9/v1"  # Nothing is sent to it.


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("MY_KEY", f"{KEY}\r\n")


def first_turns(games=1):
    batch = Batch(games, preset="small")
    batch.reset(seed=7)
    return Turns.from_batch(batch)


def outage(agent):
    """All that Python would print of it."""
    with pytest.raises(OutageError) as raised:
        agent.act(first_turns())
    return "".join(traceback.format_exception(raised.value))


def test_settings_are_passed_on_and_tokens_are_counted():
    settings = {"temperature": 0.3, "extra.template.thinking": False, "extra.template.n": 1}
    with serving() as server:
        replies = Replies(None)
        agent = replies.lend_to(lambda: llm("mock", f"{server.url}/chat/completions/", **settings))
        agent.act(first_turns(3))
    sent = {key: value for key, value in server.requests[0].items() if key != "messages"}
    assert sent == {"model": "mock", "temperature": 0.3, "template": {"thinking": False, "n": 1}}
    assert replies.usage() == {"calls": 3, "input_tokens": 300, "output_tokens": 21}


def test_no_kind_of_passing_trouble_changes_a_move():
    no_completions = [(200, "<html>"), (200, {"error": "busy"}), (200, {"choices": []})]
    troubles = [429, 503, DROP, 500, (429, {}, [("Retry-After", "0.01")]), *no_completions]
    with serving(trouble=dict(enumerate(troubles, 2)).get, delay=0.01) as server:
        actions = llm("mock", server.url, patience=20).act(first_turns(16))
    assert np.array_equal(actions, TextAgent(careful).act(first_turns(16)))
    assert (len(server.requests), len(server.answered)) == (16 + len(troubles), 16)


@pytest.mark.parametrize(("trouble", "cause"), [(503, "status 503"), (DROP, "no answer from")])
def test_trouble_that_stays_is_an_outage(trouble, cause):
    with serving(trouble=lambda _: trouble) as server:
        assert cause in outage(llm("mock", server.url, patience=0.05))


def test_a_server_that_never_answers_is_an_outage():
    with serving(delay=2) as server:
        assert "timeout=0.02" in outage(llm("mock", server.url, timeout=0.02, patience=0.01))


@pytest.mark.parametrize(
    ("how", "keywords", "message"),
    [
        ({"key": "other"}, {"key_env": "MY_KEY"}, "refused the key in MY_KEY"),
        ({"key": KEY}, {}, "none was sent. Add key_env=NAME"),
        (
            {},
            {"model": "moc"},
            "'moc' with status 404: The model does not exist.\nIts models are: mock",
        ),
        ({"trouble": lambda _: (400, {"error": {"message": "too\nlong\x1b"}})}, {}, "too long\n"),
    ],
)
def test_a_refusal_is_named_and_not_repeated(how, keywords, message):
    with serving(**how) as server:
        assert message in outage(llm(**{"model": "mock", "url": server.url} | keywords))
    assert len(server.requests) == 1


def test_a_server_that_answers_to_any_name_with_another_model_is_refused():
    with serving(takes_any_name=True) as server:
        assert "no model 'big'; it answers with 'mock'" in outage(llm("big", server.url))


def test_thinking_that_a_server_splits_off_is_kept_but_not_played():
    thought = {"content": None, "reasoning_content": "pass"}
    with serving(answer=lambda _: thought) as server:
        replies = Replies(None)
        assert replies.lend_to(lambda: llm("mock", server.url)).act(first_turns()) == [-1]
    (said,) = replies.take_said().values()
    assert [each.reply for each in said] == ["<think>pass</think>\n"] * 2


def test_a_reply_that_was_cut_off_is_not_played():
    choice = {"message": {"content": "I might:\n1. pass"}, "finish_reason": "length"}
    with serving(trouble=lambda _: (200, {"choices": [choice]})) as server:
        assert llm("mock", server.url).act(first_turns()) == [-1]


def test_nothing_of_openai_s_variables_goes_to_another_server(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}\nAuthorization: {KEY}")
    with serving() as server:
        llm("mock", server.url).act(first_turns())
        assert KEY not in str(server.headers)
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        llm("mock", server.url).act(first_turns())
        assert server.headers[-1]["authorization"] == f"Bearer {KEY}"


def test_openai_s_key_is_chosen_for_its_own_address_alone(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    others = ["http://api.openai.com/v1", "https://api.openai.com.invalid/v1", URL]
    assert [Key.for_address(url, None).value for url in others] == [""] * 3
    assert Key.for_address("https://API.openai.com:443/v1/", None).value == KEY
    monkeypatch.setenv("OPENAI_BASE_URL", URL)
    assert Key.for_address("https://api.openai.com/v1", None).value == ""


@pytest.mark.parametrize("status", [400, 401, 403, 503])
def test_a_server_s_error_does_not_give_the_key_away(status, caplog):
    caplog.set_level(logging.DEBUG)
    with serving(key=KEY, trouble=lambda _: status) as server:
        printed = outage(llm("mock", server.url, "MY_KEY", patience=0.01))
    assert "MY_KEY" in printed
    assert KEY not in printed + caplog.text


def test_neither_a_reply_nor_a_pickle_gives_the_key_away(tmp_path):
    with serving(key=KEY, answer=lambda _: f"You sent {KEY}\npass") as server:
        Replies(tmp_path / "r").lend_to(lambda: llm("mock", server.url, "MY_KEY")).act(
            first_turns()
        )
        (agent := llm("mock", server.url, "MY_KEY")).act(first_turns())
        assert KEY.encode() not in pickle.dumps(agent)
        assert copy.deepcopy(agent).act(first_turns()) == [18]
    assert "You sent $MY_KEY" in (tmp_path / "r").read_text()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"api_key": KEY}, "takes no api_key"),
        ({"extra.token": KEY}, "takes no extra.token"),
        ({"url": f"http://me:{KEY}@127.0.0.1:9/v1"}, "no password"),
        ({"url": f"{URL}?key={KEY}"}, "no query"),
        ({"url": f"{URL}/{KEY}", "key_env": "MY_KEY"}, "holds the key of MY_KEY"),
        ({"key_env": KEY}, "no variable's name"),
        ({"key_env": "UNSET"}, "is not set"),
        ({"url": None}, "needs a model and its server's address"),
        ({"model": None}, "needs a model"),
        ({"url": "127.0.0.1:9"}, "url must be an address"),
        ({"url": "http://127.0.0.1:port"}, "url must be an address"),
        ({"temprature": 1}, "did you mean 'temperature'"),
        ({"extra.stream": True}, "set already"),
        ({"seed": 1, "extra.seed.low": 1}, "set already"),
        ({"timeout": "long"}, "timeout must be"),
    ],
)
def test_a_bad_spec_is_refused_without_quoting_a_key(keywords, message):
    with pytest.raises(DackelError, match=message) as raised:
        llm(**{"model": "mock", "url": URL} | keywords)
    assert KEY not in str(raised.value)

"""Stored replies and games count only for the model that gave them."""

import json
import shutil
from pathlib import Path

import pytest

from chat_server import careful, serving
from dackel_agents import TextAgent, tournament
from dackel_env import DackelError, read_records
from playing import ROOT

GAME = {"field": "racer", "games": 4, "preset": "small"}
FROM_ENVIRONMENT = """
import os
from dackel_agents import TextAgent

def Agent():
    reply = os.environ["MODEL"]
    return TextAgent(lambda prompt: reply{name})
"""


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def play(ask, out="t", reuse_replies=False, **keywords):
    how = {"reuse_replies": True} if reuse_replies else {}
    return tournament({"mine": lambda: TextAgent(ask, **keywords)}, out=out, **GAME, **how)


def never(prompt):
    """A call of this makes the model's moves illegal, which `failures` shows."""


def replies_in(result):
    records = read_records(result.folder / "records.jsonl")
    return {each.reply for record in records for each in record.exchanges}


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", [{}, {"model": "second"}])
def test_replies_without_a_name_are_not_given_to_another_function(name):
    play(careful)
    before = files_in("t")
    with pytest.raises(DackelError, match="do not say which model"):
        play(lambda _: "pass", **name)
    assert files_in("t") == before


def test_the_user_can_say_whose_they_are_and_need_do_so_only_once():
    first = replies_in(play(careful))
    assert replies_in(play(never, reuse_replies=True)) == first
    assert replies_in(play(never, reuse_replies=True, model="careful")) == first
    assert replies_in(play(never, model="careful")) == first


@pytest.mark.parametrize("reuse_replies", [False, True])
@pytest.mark.parametrize("other", [{"model": "b"}, {}, {"model": "a", "short_prompt": True}])
def test_replies_with_a_name_serve_no_other(other, reuse_replies):
    play(careful, model="a")
    with pytest.raises(DackelError, match="holds the replies of 'a'"):
        play(never, reuse_replies=reuse_replies, **other)
    assert not play(never, model="a").summary["failures"]


def test_a_file_whose_model_comes_from_the_environment(monkeypatch):
    def run(model, **keywords):
        monkeypatch.setenv("MODEL", model)
        return tournament(["mine.py:Agent"], **GAME, **keywords)

    Path("mine.py").write_text(FROM_ENVIRONMENT.format(name=""))
    unnamed = run("pass")
    with pytest.raises(DackelError, match="do not say which model"):
        run("I pass.")

    Path("mine.py").write_text(FROM_ENVIRONMENT.format(name=", model=reply"))
    first, second = run("Passe"), run("I pass.")
    assert (replies_in(first), replies_in(second)) == ({"Passe"}, {"I pass."})
    assert run("Passe").folder == first.folder
    # Naming the model changed the file, and its earlier replies are still of use.
    assert replies_in(run("PASS", out=unnamed.folder, reuse_replies=True)) == {"pass"}


def test_replies_of_version_1_serve_the_spec_that_their_folder_names():
    stored = ROOT / "tests/fixtures/llm-0.3.0"
    shutil.copytree(stored, "t")
    before = json.loads((stored / "results.json").read_text())
    with serving() as server:
        after = tournament({"model": server.spec}, out="t", **GAME).summary
    assert (server.requests, after["usage"]) == ([], before["usage"])
    assert after["agents"][0]["win_share"] == before["agents"][0]["win_share"]
    said = [each for game in read_records("t/records.jsonl") for each in game.exchanges]
    refused = [(each.reply, each.refusal) for each in said if each.refusal]
    assert refused == [("I might:\n1. pass", "It was cut off at the limit of tokens.")]

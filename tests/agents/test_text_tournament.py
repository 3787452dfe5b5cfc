"""Language models in tournaments, from a server's address to the files."""

import json
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from chat_server import DROP, careful, serving
from dackel_agents import TextAgent, tournament
from dackel_env import DackelError, parse_action, read_records
from playing import DACKEL, wait_for

KEY = "sk-test-0123456789abcdef"
GAME = {"field": "racer", "num_players": 2, "goal": 12, "max_look": 2}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def play(agent, out="t", games=8, **keywords):
    return tournament({"model": agent}, games=games, out=out, **GAME | keywords)


def files_of(out):
    """What a tournament found, without its circumstances."""
    games = [
        (each.seed, each.actions, each.exchanges) for each in read_records(f"{out}/records.jsonl")
    ]
    return games, Path(out, "games.csv").read_text(), Path(out, "standings.csv").read_text()


def unbroken(**keywords):
    """Its files, and how many calls it takes."""
    result = play(lambda: TextAgent(careful), "unbroken", **keywords)
    return files_of("unbroken"), result.summary["usage"][0]["calls"]


def test_passing_trouble_changes_nothing_and_no_call_is_made_twice():
    def trouble(number):
        return {0: 503, 3: 429, 5: DROP}.get(number % 16)

    with serving(trouble=trouble, delay=0.002) as server:
        result = play(f"{server.spec},patience=5")
        calls = len(server.answered)
        assert (files_of("t"), calls) == unbroken()
        assert len(server.requests) > calls
        usage = {"calls": calls, "input_tokens": 100 * calls, "output_tokens": 7 * calls}
        assert result.summary["usage"] == [{"name": "model"} | usage]
        assert play(server.spec).summary["usage"] == result.summary["usage"]
        assert len(server.answered) == calls


@pytest.mark.parametrize("glimpse", [False, True])
def test_an_outage_stops_the_tournament_and_it_goes_on_later(glimpse):
    with serving(trouble=lambda number: 503 * (number > 30)) as server:
        with pytest.raises(DackelError, match="status 503") as raised:
            play(f"{server.spec},patience=0.05", on_illegal="random", glimpse=glimpse)
        assert "kept in t" in raised.value.__notes__[0]
        assert not Path("t/results.json").exists()
        server.trouble = None
        play(f"{server.spec},concurrency=2", glimpse=glimpse)
    assert (files_of("t"), len(server.answered)) == unbroken(glimpse=glimpse)


def test_more_games_and_another_release_cost_only_the_new_calls():
    with serving() as server:
        play(server.spec, games=4)
        identity = json.loads(Path("t/tournament.json").read_text())
        Path("t/tournament.json").write_text(json.dumps(identity | {"release_digest": "older"}))
        for part in Path("t/parts").iterdir():  # The replies alone are enough.
            part.unlink()
        play(server.spec, games=8)
    assert (files_of("t"), len(server.answered)) == unbroken()


def test_all_games_are_in_flight_at_once():
    sizes = []

    class Counting(TextAgent):
        def act(self, turns):
            sizes.append(len(turns))
            return super().act(turns)

    play(lambda: Counting(careful), games=30, num_players=3)
    assert sizes[0] == 30
    assert sizes == sorted(sizes, reverse=True)


def test_a_model_that_is_out_for_an_illegal_move_can_go_on_with_its_replies():
    def answer(prompt):
        return "I will lay 1 card." if "lay pig" in prompt else careful(prompt)

    with serving(answer=answer) as server:
        assert "on_illegal=random" in play(server.spec).summary["failures"][0]["cause"]
        result = play(server.spec, on_illegal="random")
        assert result.summary["agents"][0]["illegal_rate"] > 0
    fresh = play(lambda: TextAgent(answer), "fresh", on_illegal="random")
    assert len(server.answered) == fresh.summary["usage"][0]["calls"]
    assert files_of("t") == files_of("fresh")


def test_each_reply_stands_at_its_move_in_the_records_and_is_text_in_the_replay():
    markup = "<script>alert(1)</script>"
    play(lambda: TextAgent(lambda prompt: f"{markup}\n{careful(prompt)}"))
    said = [(game, each) for game in read_records("t/records.jsonl") for each in game.exchanges]
    assert len(said) > 50
    assert all(parse_action(each.reply) == game.actions[each.move] for game, each in said)
    page = Path("t/game-1.html").read_text("utf-8")
    assert ("alert(1)" in page, markup in page) == (True, False)


def test_without_a_folder_the_same_spec_finds_its_replies_and_another_function_does_not():
    with serving() as server:
        first, calls = play(server.spec, None, 2), len(server.requests)
        assert (play(server.spec, None, 2).folder, len(server.requests)) == (first.folder, calls)
    results = [play(lambda ask=ask: TextAgent(ask), None, 2) for ask in (careful, lambda _: "?")]
    assert [len(result.summary["failures"]) for result in results] == [0, 1]


def test_a_wrong_key_or_model_fails_at_once_and_the_key_is_in_no_file(dackel, monkeypatch):
    def run(spec, key):
        monkeypatch.setenv("MY_KEY", key)
        words = ["--field", "racer", "--games", 4, "--set", "env.preset=small", "--out", "t"]
        status, out, err = dackel("tournament", f"{spec},key_env=MY_KEY", *words)
        assert key not in out + err
        return status, out + err

    with serving(key=KEY, answer=lambda prompt: f"{KEY}\n{careful(prompt)}") as server:
        for spec, key, status, words in [
            (f"{server.spec},api_key={KEY}", KEY, 2, "takes no api_key"),
            (server.spec.replace("mock", "moc"), KEY, 1, "Its models are: mock"),
            (server.spec, "sk-wrong-0123456789", 1, "refused the key in MY_KEY"),
        ]:
            assert (ended := run(spec, key))[0] == status, ended
            assert words in ended[1]
        assert len(server.requests) <= 8
        assert run(server.spec, KEY)[0] == 0
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert Path("t/report.html") in files
    assert not [path for path in files if KEY.encode() in path.read_bytes()]


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_no_reply_is_lost_when_the_command_is_ended(stop):
    is_ended = threading.Event()

    def hang(number):
        return DROP if number > 20 and not is_ended.is_set() and is_ended.wait(200) else None

    with serving(trouble=hang) as server:
        words = ["tournament", f"model={server.spec},concurrency=1", "--field=racer", "--games=8"]
        words += ["--players=2", "--set=env.goal=12", "--set=env.max_look=2", "--out=t"]
        with subprocess.Popen([*DACKEL, *words], stderr=subprocess.DEVNULL) as command:
            wait_for(lambda: len(server.requests) > 20)
            command.send_signal(stop)
        is_ended.set()
        assert len(server.answered) == 20
        play(server.spec)
    assert (files_of("t"), len(server.answered)) == unbroken()

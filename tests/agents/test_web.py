"""The browser game's server without a study, called in this process."""

import json
import re
import resource
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from dackel_agents._play.web import reviews
from dackel_agents._play.web import visits as visits_module
from dackel_env import Action, Phase, read_records, view
from playing import AGENTS
from serving import HOME, Server, address


@pytest.fixture
def server(tmp_path):
    return lambda *opponents, **how: Server.free(tmp_path / "games.jsonl", *opponents, **how)


def looking(server, may_call, **visitor):
    """Return the first look of a game that the person starts, or does not start."""
    while ((shown := server.start(**visitor))["start"] == 0) != may_call:
        server.client.delete(address(shown))
    return server.next(shown)


# Nothing may join these unless it is checked below.
PUBLIC = {"token", "step", "stage", "context", "started", "round", "start", "isOpen", "isDecided"}
PUBLIC |= {"goal", "rules", "specialRules", "animalCount", "owed", "legal", "most", "mostOfAKind"}
PUBLIC |= {"at", "call", "callInEnglish", "mayCall", "mayEnd", "longest", "left"}
CHECKED = {"seats", "snake", "spareDice", "hand", "news", "animals"}


@pytest.mark.parametrize("glimpse", [False, True])
def test_no_answer_holds_what_the_seat_cannot_see(server, glimpse):
    seed = 2**60 + 11
    server = server("random", seed=seed, probe=True, max_rounds=6, glimpse=glimpse)
    shown = server.start([0, 0], browser="b")
    game, hidden_cards, hidden_specials = server.visits.find(shown["token"]).game, 0, 0
    while not shown["isDecided"]:
        table, stage = view(game._env.state()), shown["stage"]
        assert shown == server.enter(browser="b")
        assert set(shown) <= PUBLIC | CHECKED and str(seed) not in json.dumps(shown)
        assert {
            server.client.get(f"{address(shown)}/{x}").status_code for x in ("replay", "review")
        } == {403}
        assert ("animals" in shown) == (stage == "looking")
        if stage == "looking":
            assert shown["longest"] == shown["left"] == 16
            mine = [animal for animal in range(9) for _ in range(table["hand"][0][animal])]
            assert sorted(shown["animals"]) == (
                sorted(table["dice"]) if shown["at"] == "dice" else mine
            )
        if stage != "moving":
            assert not shown["hand"]
        if stage != "settling" and table["phase"] != Phase.JOKERS:
            assert not shown["spareDice"]
            for card in shown["snake"]:
                is_secret = card["face_down"] and card["seat"] != 0
                assert (card["animal"] is None, card["has_die"]) == (is_secret, None)
                hidden_cards += is_secret
        assert all("a card face down" in line for line in shown["news"] if "face down" in line)
        for seat in shown["seats"][1:]:
            assert set(seat) == {"name", "cards", "progress", "status", "specials", "draws"}
            assert set(seat["specials"]) <= {None} and seat["draws"] in ("", "a special card")
            hidden_specials += len(seat["specials"])
        shown = server.next(shown)
    assert hidden_cards and hidden_specials
    assert str(seed) not in server.client.get("/").text


def test_a_reload_shows_only_the_rest_of_a_look(server):
    server = server("trusting", num_players=2)
    shown = server.next(looking(server, may_call=False, browser="b"))
    server.now += 10
    again = server.enter(browser="b")
    assert (again["at"], again["animals"], again["left"]) == ("dice", shown["animals"], 6)
    server.now += 6
    assert server.enter(browser="b")["animals"] == []
    assert server.client.get(f"{address(shown)}/wait/{shown['step']}").json() == {"isOver": True}
    server.now += 500
    assert server.answer(shown, shown_for=6).json()["stage"] == "moving"
    looks = server.records()[-1].people[0].looks
    assert [(look.seconds, look.shown, look.interrupted) for look in looks] == [
        (16, 16, False),
        (16, 6, True),
    ]


@pytest.mark.parametrize(
    ("report", "stored"),
    [
        ({"shown_for": 3, "interrupted": True}, (3, True, "paused")),
        ({}, (0, True, "paused")),
        ({"shown_for": 99}, (16, False, "looking")),
    ],
)
def test_a_look_counts_only_as_far_as_the_page_showed_it(server, report, stored):
    server = server("trusting", num_players=2)
    shown = looking(server, may_call=False)
    server.now += 20
    after = server.answer(shown, **report).json()
    look = server.records()[-1].people[0].looks[0]
    assert (look.shown, look.interrupted, after["stage"]) == stored


def test_a_lost_answer_interrupts_the_look_that_it_began(server):
    server = server("trusting", num_players=2)
    welcome = server.start()
    server.answer(welcome)
    server.now += 1
    repeated = server.answer(welcome)
    assert (repeated.status_code, repeated.json()["left"]) == (409, 15)
    assert server.next(repeated.json())["stage"] == "paused"


@pytest.mark.parametrize(("looks", "status"), [(None, 200), ((4, 4), 400)])
def test_a_person_may_stop_looking_before_an_agent_calls_unless_looks_are_fixed(
    server, looks, status
):
    server = server("racer", num_players=2, looks=looks)
    shown = looking(server, may_call=False)
    server.now += 3
    assert server.answer(shown, shown_for=3).status_code == status
    look = server.records()[-1].people[0].looks[0]
    assert (look.ticks, look.seconds) == (4, 3)


def test_a_record_has_the_label_the_real_looks_the_probes_and_the_reaction_times(server):
    server = server("racer,memory=hazy", num_players=2, probe=True, seed=1)
    shown = server.start(participant=" p-ü<7> ")
    assert shown["start"] == 0
    shown = server.next(shown)
    for seconds, recall in ((1.25, [3, 3]), (9.5, [])):
        server.now += seconds
        shown = server.answer(shown, shown_for=seconds).json()
        assert server.answer(shown, recall=[1] * 16).status_code == 400
        shown = server.answer(shown, recall=recall).json()
    server.now += 2.5
    server.answer(shown, action=Action.PASS)
    (record,) = server.records()
    person = record.people[0]
    assert (person.label, person.interface, record.people[1]) == ("p-ü<7>", "web", None)
    assert [(look.at, look.ticks, look.seconds, sum(look.recall)) for look in person.looks] == [
        ("hand", 1, 1.25, 2),
        ("dice", 3, 9.5, 0),
    ]
    assert record.actions[:5] == (Action.STOP, Action.LOOK, Action.LOOK, Action.STOP, Action.PASS)
    assert [(each.move, each.seconds) for each in person.reactions] == [(4, 2.5)]
    assert record.options.memory == ("average", "hazy")
    assert record.started <= person.looks[0].time <= person.reactions[0].time
    assert (record.status, record.ended, person.reactions[0].interrupted) == (
        "abandoned",
        False,
        False,
    )


def test_each_label_and_browser_has_its_own_game_and_finds_it_again(server):
    server = server("racer", num_players=2)
    visitors = [{"browser": each, "participant": label} for each in "ab" for label in ("p1", "")]
    assert {server.enter(**each)["stage"] for each in visitors} == {"lobby"}
    tokens = [server.start(**each)["token"] for each in visitors]
    assert len(set(tokens)) == 4
    assert [server.enter(**each)["token"] for each in visitors] == tokens
    assert [server.start(**each)["token"] for each in visitors] == tokens
    people = [record.people[0] for record in server.records()]
    assert (len(people), len({person.participant for person in people})) == (4, 3)
    assert people[0].visitor == people[1].visitor != "a"


def test_the_seeds_go_on_after_a_restart(server):
    for _ in range(2):
        running = server("racer", preset="tiny", seed=7)
        running.start(), running.start()
        records = running.records()
    assert [record.seed for record in records] == [7, 8, 9, 10]


def test_an_answer_counts_once(server):
    server = server("racer", num_players=2)
    shown = server.until("moving", server.start())
    with ThreadPoolExecutor(4) as pool:
        answers = [*pool.map(lambda _: server.answer(shown, action=shown["legal"][0]), "abcd")]
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
    assert {answer.json()["hand"].count(None) for answer in answers} == {1}


def test_games_that_end_at_once_are_all_saved_once(server):
    server = server("racer", preset="tiny")
    games = [server.start(participant=str(number)) for number in range(12)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda game: server.until("over", game), games[:8]))
    assert len(list(read_records(server.path))) == 8
    server.client.delete(address(games[8]))
    assert server.answer(games[8]).status_code == 404
    records = server.records()
    assert sorted(int(record.people[0].label) for record in records) == list(range(12))
    assert len({record.seed for record in records}) == len({address(game) for game in games}) == 12


def test_games_go_on_while_a_crowd_waits_for_reviews(server, monkeypatch):
    server, crowd = server("racer", preset="tiny"), 50  # Starlette has 40 threads.
    may_judge, judge = threading.Event(), reviews.judged_game
    monkeypatch.setattr(
        reviews, "judged_game", lambda *given, **named: may_judge.wait() and judge(*given, **named)
    )
    monkeypatch.setattr("dackel_agents._play.web.app._LONGEST_WAIT", 0.001)
    with server.client:
        try:
            games = [address(server.until("over", server.start())) for _ in range(crowd)]
            progress = [server.client.get(f"{game}/review").json()["progress"] for game in games]
            assert progress == [0, *[None] * (crowd - 1)]
            assert server.until("over", server.start())["stage"] == "over"
        finally:
            may_judge.set()
        assert server.client.get(f"{games[0]}/replay").status_code == 200
        assert "mistakes" in server.client.get(f"{games[0]}/review").json()


@contextmanager
def files_up_to(size):
    """Make every write of this process fail that would take a file beyond this size."""
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_nobody_starts_while_the_file_cannot_grow(server):
    server = server("racer", preset="tiny")
    server.until("over", server.start())
    with files_up_to(server.path.stat().st_size + 100):
        refused = server.client.post("/games", json={"opponents": [0]})
    assert (refused.status_code, "cannot save" in refused.json()["error"]) == (503, True)
    assert server.start()["stage"] == "welcome"


def test_a_game_that_cannot_be_written_is_kept_until_it_can(server, caplog):
    server = server("racer", preset="tiny")
    shown = server.start()
    server.path.mkdir()
    assert server.until("over", shown)["stage"] == "over"
    assert "not saved yet" in caplog.text
    server.path.rmdir()
    assert len(server.records()) == 1


@pytest.mark.parametrize("has_other_room", [True, False])
def test_games_that_cannot_be_written_at_the_stop_are_put_elsewhere(
    server, tmp_path, monkeypatch, capsys, has_other_room
):
    server = server("racer", preset="tiny")
    games = [server.start() for _ in range(3)]
    server.path.mkdir()
    for shown in games:
        server.until("over", shown)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path if has_other_room else tmp_path / "no"))
    with pytest.raises(OSError, match="3 games could not be added") as raised:
        server.visits.shut_down()
    rescued = tmp_path / "printed"
    rescued.write_text(capsys.readouterr().out)
    if has_other_room:
        rescued = re.search(r"You find them in (.*)", raised.value.__notes__[0])[1]
    assert [record.ended for record in read_records(rescued)] == [True] * 3


def test_a_link_to_a_replay_that_is_gone_gives_a_page_with_a_way_back(server):
    page = server("racer").client.get(
        "/games/gone/replay?participant=p1&x=y", headers={"Accept": "text/html"}
    )
    assert (page.status_code, page.headers["content-type"][:9]) == (404, "text/html")
    assert "no longer open" in page.text and 'href="./../../?participant=p1&amp;x=y"' in page.text


def test_open_games_are_limited_and_idle_ones_make_room(server, monkeypatch):
    monkeypatch.setattr(visits_module, "MAX_OPEN", 2)
    server = server("racer", preset="tiny")
    idle, busy = server.start(), server.start(browser="busy")
    assert server.client.post("/games", json={"opponents": [0]}).status_code == 503
    server.now += 400
    server.enter(browser="busy")
    server.start()
    assert [server.answer(shown).status_code for shown in (idle, busy)] == [404, 200]
    assert len(list(read_records(server.path))) == 1


def test_an_agent_that_fails_ends_its_game_which_is_saved(server, tmp_path):
    (tmp_path / "broken.py").write_text("class Broken:\n  def act(self, _): raise KeyError('key')")
    server = server(f"{tmp_path}/broken.py:Broken", preset="tiny")
    shown = server.start()
    while "error" not in shown:
        shown = server.next(shown)
    assert shown == {"error": "An opponent has failed, so that game has ended."}
    assert len(list(read_records(server.path))) == 1


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": HOME}, 200),
        ({"Origin": "https://study.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "https://study.example", "X-Requested-With": "dackel"}, 200),
        ({"Origin": "https://other.example"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "X-Requested-With": "dackel"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:9", "Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "other.example"}, 400),
    ],
)
def test_only_its_own_page_may_start_a_game(server, headers, status):
    client = server("racer").client
    assert client.post("/games", json={"opponents": [0]}, headers=headers).status_code == status
    assert client.get("/", headers=headers).status_code == (400 if status == 400 else 200)


def test_bad_requests_are_refused_and_change_nothing(server):
    server = server()
    for body in (
        *(b"", b"\xff", b"[" * 4000, b"[]", b'{"opponents": []}', b'{"opponents": [5]}'),
        *(
            b'{"opponents": [-1]}',
            b'{"opponents": [0], "participant": "\\ud800"}',
            b'{"\\ud800": 1}',
        ),
        json.dumps({"opponents": [f"{AGENTS}:Passer"]}),
        json.dumps({"opponents": [0], "participant": "x" * 101}),
        json.dumps({"opponents": [0], "participant": "{{%PROLIFIC_PID%}}"}),
    ):
        refused = server.client.post("/games", content=body)
        assert (refused.status_code, list(refused.json())) == (400, ["error"])
    assert server.client.post("/games", content=b" " * 5000).status_code == 413
    shown = server.start([2, 0], browser="b")
    shown = server.until("moving", shown)
    for body in ({}, {"action": 22}, {"action": -5}, {"action": 10**25}, {"recall": []}):
        assert server.answer(shown, **body).status_code == 400
    assert server.enter(browser="b") == shown
    assert server.records()[0].agents == ("human", "racer", "random")


@pytest.mark.parametrize(
    ("opponents", "options", "seats", "offers"),
    [
        ([], {}, [2, 3, 4, 5], 5),
        ([], {"preset": "small"}, [2], 4),
        (["champion-glimpse"], {}, [2], 0),
        (["racer", "bayes"], {"num_players": 3}, [3], 0),
    ],
)
def test_the_lobby_offers_what_the_command_left_open(server, opponents, options, seats, offers):
    lobby = server(*opponents, **options).visits.lobby
    assert (lobby.for_page()["seatCounts"], len(lobby.for_page()["offered"])) == (seats, offers)
    table = lobby.line_up([0] * (seats[0] - 1))
    assert table.options.glimpse == (opponents == ["champion-glimpse"])


def test_the_lobby_preselects_the_default_opponent(server):
    lobby = server().enter()
    assert lobby["offered"][lobby["firstChoice"]].startswith("champion-2")

"""The web game's server, called in this process and on a clock that the tests move."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.testclient import TestClient

from dackel_agents._play.lineup import Opponent
from dackel_agents._play.settings import PlayConfig, PlaySettings
from dackel_agents._play.web import app as app_module
from dackel_agents._play.web import visits as visits_module
from dackel_agents._play.web.app import web_app
from dackel_agents._play.web.visits import Visits
from dackel_env import Action, Phase, read_records, view
from playing import AGENTS

HOME = "http://127.0.0.1:8000"


class Server:
    def __init__(self, path, *opponents, seed=0, probe=False, **options):
        self.now, self.path = 0.0, path
        config = PlayConfig(seed=seed, env=options)
        settings = PlaySettings(config, [*map(Opponent.of, opponents)], 4.0, probe, save=path)
        self.visits = Visits(settings, lambda: self.now)
        self.client = TestClient(web_app(self.visits), HOME)

    def start(self, opponents=(0,), **body):
        started = self.client.post("/games", json={"opponents": opponents} | body).json()
        return f"/games/{started.pop('token')}", started

    def answer(self, address, shown, **body):
        return self.client.post(address, json={"step": shown["step"]} | body)

    def next(self, address, shown):
        """Looks to the end, remembers one dog, lays one card a round, and takes a second each."""
        self.now += shown.get("longest", 1)
        body = {"recall": [0]} if shown["stage"] == "probing" else {}
        if legal := shown.get("legal"):
            body["action"] = Action.PASS if None in shown["hand"] else legal[0]
            body["action"] = legal[-1] if shown["isOpen"] else body["action"]
        return self.answer(address, shown, **body).json()

    def until(self, stage, address, shown):
        while shown["stage"] != stage:
            shown = self.next(address, shown)
        return shown

    def records(self):
        self.visits.end_all()
        return list(read_records(self.path))


@pytest.fixture
def server(tmp_path):
    return lambda *opponents, **how: Server(tmp_path / "games.jsonl", *opponents, **how)


def looking(server, may_call):
    """The first look of a game that the person starts, or does not."""
    while True:
        address, shown = server.start()
        if (shown["start"] == 0) == may_call:
            return address, server.next(address, shown)


# Nothing may join these unless it is checked below.
PUBLIC = {"step", "stage", "choices", "round", "goal", "start", "isOpen", "isDecided", "title"}
PUBLIC |= {"at", "call", "mayCall", "longest", "left", "most", "mostOfAKind", "legal"}
CHECKED = {"seats", "snake", "spareDice", "hand", "news", "animals"}


@pytest.mark.parametrize("glimpse", [False, True])
def test_no_answer_holds_what_the_seat_cannot_see(server, glimpse):
    seed = 2**60 + 11
    server = server("random", seed=seed, probe=True, max_rounds=6, glimpse=glimpse)
    address, shown = server.start([0, 0])
    game, hidden_cards, hidden_specials = server.visits.find(address[7:]).game, 0, 0
    while not shown["isDecided"]:
        table, stage = view(game._env.state()), shown["stage"]
        assert shown == server.client.get(address).json()
        assert set(shown) <= PUBLIC | CHECKED and str(seed) not in json.dumps(shown)
        assert {server.client.get(f"{address}/{x}").status_code for x in ("replay", "review")} == {
            403
        }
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
        shown = server.next(address, shown)
    assert hidden_cards and hidden_specials
    assert str(seed) not in server.client.get("/").text


def test_a_reload_shows_only_the_rest_of_a_look(server):
    server = server("trusting", num_players=2)
    address, shown = looking(server, may_call=False)
    shown = server.next(address, shown)
    server.now += 10
    again = server.client.get(address).json()
    assert (again["at"], again["animals"], again["left"]) == ("dice", shown["animals"], 6)
    assert server.answer(address, shown).status_code == 400
    server.now += 6
    assert server.client.get(address).json()["animals"] == []
    assert server.client.get(f"{address}/wait/{shown['step']}").json() == {"isOver": True}
    server.now += 500
    assert server.answer(address, shown).json()["stage"] == "moving"
    looks = server.records()[-1].people[0].looks
    assert [(look.seconds, look.interrupted) for look in looks] == [(16, False), (16, True)]


def test_a_record_has_the_label_the_real_looks_the_probes_and_the_reaction_times(server):
    server = server("racer,memory=hazy", num_players=2, probe=True, seed=1)
    address, shown = server.start(participant=" p-ü<7> ")
    assert shown["start"] == 0
    shown = server.next(address, shown)
    for seconds, recall in ((1.25, [3, 3]), (9.5, [])):
        server.now += seconds
        shown = server.answer(address, shown).json()
        assert server.answer(address, shown, recall=[1] * 16).status_code == 400
        shown = server.answer(address, shown, recall=recall).json()
    server.now += 2.5
    server.answer(address, shown, action=Action.PASS)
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


def test_an_answer_counts_once(server):
    server = server("racer", num_players=2)
    address, shown = server.start()
    shown = server.until("moving", address, shown)
    with ThreadPoolExecutor(4) as pool:
        answers = [
            *pool.map(lambda _: server.answer(address, shown, action=shown["legal"][0]), "abcd")
        ]
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
    assert {answer.json()["hand"].count(None) for answer in answers} == {1}


def test_games_that_end_at_once_are_all_saved_once(server):
    server = server("racer", preset="tiny")
    games = [server.start(participant=str(number)) for number in range(12)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda game: server.until("over", *game), games[:8]))
    assert len(list(read_records(server.path))) == 8
    server.client.delete(games[8][0])
    assert server.client.get(games[8][0]).status_code == 404
    records = server.records()
    assert sorted(int(record.people[0].label) for record in records) == list(range(12))
    assert len({record.seed for record in records}) == len({address for address, _ in games}) == 12


def test_games_go_on_while_a_crowd_waits_for_reviews(server, monkeypatch):
    server, crowd = server("racer", preset="tiny"), 50  # Starlette has 40 threads.
    address, shown = server.start()
    server.until("over", address, shown)
    arrived, may_judge, find = threading.Semaphore(0), threading.Event(), server.visits.find
    judge = app_module.judged_game
    monkeypatch.setattr(server.visits, "find", lambda token: arrived.release() or find(token))
    monkeypatch.setattr(app_module, "judged_game", lambda game: may_judge.wait() and judge(game))
    with server.client, ThreadPoolExecutor(crowd) as pool:
        reviews = [pool.submit(server.client.get, f"{address}/review") for _ in range(crowd)]
        try:
            assert all(arrived.acquire(timeout=60) for _ in range(crowd))
            assert server.until("over", *server.start())["stage"] == "over"
        finally:
            may_judge.set()
        assert {review.result().status_code for review in reviews} == {200}


def test_a_game_that_cannot_be_written_is_kept_until_it_can(server, caplog):
    server = server("racer", preset="tiny")
    server.path.mkdir()
    assert server.until("over", *server.start())["stage"] == "over"
    assert "not saved yet" in caplog.text
    server.path.rmdir()
    assert len(server.records()) == 1


def test_open_games_are_limited_and_idle_ones_make_room(server, monkeypatch):
    monkeypatch.setattr(visits_module, "MAX_OPEN", 2)
    server = server("racer", preset="tiny")
    (idle, _), (busy, _) = server.start(), server.start()
    assert server.client.post("/games", json={"opponents": [0]}).status_code == 503
    server.now += 400
    server.client.get(busy)
    server.start()
    assert [server.client.get(address).status_code for address in (idle, busy)] == [404, 200]
    assert len(list(read_records(server.path))) == 1


def test_an_agent_that_fails_ends_its_game_which_is_saved(server, tmp_path):
    (tmp_path / "broken.py").write_text("class Broken:\n  def act(self, _): raise KeyError('key')")
    server = server(f"{tmp_path}/broken.py:Broken", preset="tiny")
    address, shown = server.start()
    while "error" not in shown:
        shown = server.next(address, shown)
    assert shown == {"error": "An opponent has failed, so this game has ended."}
    assert len(list(read_records(server.path))) == 1


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": HOME}, 200),
        ({"Origin": "https://study.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "https://other.example"}, 403),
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
    ):
        refused = server.client.post("/games", content=body)
        assert (refused.status_code, list(refused.json())) == (400, ["error"])
    assert server.client.post("/games", content=b" " * 5000).status_code == 413
    address, shown = server.start([2, 0])
    shown = server.until("moving", address, shown)
    for body in ({}, {"action": 22}, {"action": -5}, {"action": 10**25}, {"recall": []}):
        assert server.answer(address, shown, **body).status_code == 400
    assert server.client.get(address).json() == shown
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
    assert (lobby.for_page()["seats"], len(lobby.for_page()["offered"])) == (seats, offers)
    table = lobby.line_up([0] * (seats[0] - 1))
    assert table.options.glimpse == (opponents == ["champion-glimpse"])

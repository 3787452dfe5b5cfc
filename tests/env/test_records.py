import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dackel_env import DackelError, _records, read_records, view, write_records
from playing import CAT, FIXTURES, dealt, moves_of, roll

SAID = {"move": 0, "prompt": "Your move?", "reply": "<b>pass</b> \ud83d\n", "refusal": None}
RECALL = [0, 0, 0, 2, 0, 1, 0, 0, 0]
PERSON = {
    "label": "p-7",
    "interface": "web",
    "tick": 4.0,
    "looks": [{"round": 1, "at": "dice", "ticks": 2, "seconds": 6.5, "recall": RECALL}],
    "reactions": [{"move": 1, "seconds": 0.8, "time": "2027-01-01T10:00:00.25+01:00"}],
}


@pytest.fixture(scope="module")
def finished():
    *_, env = moves_of(
        dealt({"rolls": [roll(CAT)]}, goal=14, reward="shaped"), np.random.default_rng(0)
    )
    return env


@pytest.fixture(scope="module")
def line(finished):
    return _records.record_line(finished.record(["a", "b", "ü"]))


def edited(line, **changes):
    return json.dumps(json.loads(line) | changes).encode() + b"\n"


def test_a_record_plays_the_same_game_again(finished, tmp_path):
    write_records(tmp_path / "games.jsonl", (finished.record() for _ in range(2)))
    first, second = read_records(tmp_path / "games.jsonl")
    assert first == second == finished.record()
    *_, env = first.replay()
    assert np.array_equal(env.state(), finished.state())
    assert len(str(first)) == len(repr(first)) < 120


def test_a_record_keeps_its_agents_digests_and_version_1_has_none(line):
    known = _records.parse_record(edited(line, digests=["ab", None, "cd"]))
    assert _records.parse_record(_records.record_line(known)).digests == ("ab", None, "cd")
    (old,) = read_records(FIXTURES / "stored" / "games.jsonl")
    assert old.specs == old.digests == (None,) * len(old.agents)


def test_a_record_keeps_people_and_replies_as_they_were(line):
    record = _records.parse_record(edited(line, people=[None, PERSON, None], exchanges=[SAID]))
    assert _records.parse_record(_records.record_line(record)) == record
    assert (record.people[1].label, record.people[1].looks[0].seconds) == ("p-7", 6.5)
    assert record.exchanges[0].reply == SAID["reply"]


@pytest.mark.parametrize(
    ("old", "is_person"),
    [
        ({"version": 1}, True),
        ({"version": 2, "specs": [None, "racer", "racer"]}, True),
        ({"version": 2, "specs": ["racer", "racer", "racer"]}, False),
    ],
)
def test_older_records_of_the_terminal_mark_their_person(line, old, is_person):
    record = _records.parse_record(edited(line, agents=["human", "racer", "racer"], **old))
    assert [bool(person) for person in record.people] == [is_person, False, False]


def test_a_persons_seat_recalls_what_they_reported_and_nothing_else(line):
    plain, marked = (
        _records.parse_record(edited(line, people=[None, person, None]))
        for person in (None, PERSON)
    )
    recalls = set()
    for simulated, env in zip(plain.replay(), marked.replay(), strict=True):
        mine, table = view(env.observe("player_1")["observation"]), view(env.state())
        assert not mine["hand_recalled"].any() and not table["hand_recalled"][1].any()
        assert mine["dice_recalled"].tolist() == table["dice_recalled"][1].tolist()
        recalls.add(tuple(mine["dice_recalled"]))
        others = (each.observe("player_0")["observation"] for each in (simulated, env))
        assert np.array_equal(*others)
    assert recalls == {(0,) * 9, tuple(RECALL)}


def test_editors_marks_and_blank_lines_do_no_harm(line, tmp_path):
    (tmp_path / "g").write_bytes(b"\xef\xbb\xbf" + line.replace(b"\n", b"\r\n\r\n") + line.strip())
    assert [record.agents for record in read_records(tmp_path / "g")] == [("a", "b", "ü")] * 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda line: b"{}", "it is no game record"),
        (lambda line: edited(line, version=5), "it has version 5.*newer"),
        (lambda line: edited(line, env_version=1), "it has env_version 1"),
        (lambda line: edited(line, actions=[23]), "actions.0"),
        (lambda line: edited(line, agents=["a"]), "agents: expected 3"),
        (lambda line: edited(line, digests=["a"]), "digests: expected 3"),
        (lambda line: edited(line, people=[{}]), "people: expected 3"),
        (lambda line: edited(line, exchanges=[SAID | {"move": 999}]), "exchanges: it names a move"),
        (lambda line: b" " * 10**6 + line, "a line may have at most"),
    ],
)
def test_reading_streams_up_to_a_damaged_line_and_names_it(
    line, tmp_path, monkeypatch, damage, message
):
    monkeypatch.setattr(_records, "MAX_LINE_BYTES", 10**6)
    (tmp_path / "g").write_bytes(line + damage(line))
    records = read_records(tmp_path / "g")
    assert next(records).seed == 0
    with pytest.raises(DackelError, match=f"line 2: {message}"):
        next(records)


@pytest.mark.parametrize("torn", [200, 5, b"\0" * 300, b"[" * 10**5], ids=list("abcd"))
def test_a_torn_line_is_named_and_the_rest_is_read(line, tmp_path, torn):
    torn = line[:torn] if isinstance(torn, int) else torn
    (tmp_path / "g").write_bytes(line + torn + b"\n" + line)
    with pytest.warns(UserWarning, match="g, line 2 is left out: not a whole line of JSON"):
        assert len(list(read_records(tmp_path / "g"))) == 2


def test_a_torn_first_line_is_told_from_another_kind_of_file(line, tmp_path):
    (tmp_path / "g").write_bytes(line[:200])
    _records.append_record(tmp_path / "g", record := _records.parse_record(line))
    with pytest.warns(UserWarning, match="line 1 is left out"):
        assert list(read_records(tmp_path / "g")) == [record]
    (tmp_path / "g").write_bytes(b"seed,winner\n" + line)
    with pytest.raises(DackelError, match="line 1: not a whole line of JSON"):
        next(read_records(tmp_path / "g"))


def test_only_the_newest_record_of_an_open_game_is_read(line, tmp_path):
    saves = [(1, "open", 0), (2, "open", 0), (1, "open", 1), (2, "open", 3), (1, "abandoned", 2)]
    actions = json.loads(line)["actions"]
    (tmp_path / "g").write_bytes(
        b"".join(
            edited(line, started=f"2027-01-0{day}T10:00Z", status=status, actions=actions[:moves])
            for day, status, moves in saves
        )
    )
    read = [(g.started.day, g.status, len(g.actions)) for g in read_records(tmp_path / "g")]
    assert read == [(1, "abandoned", 2), (2, "open", 3)]


def test_a_tie_is_told_from_an_abandoned_game_in_an_old_record():
    played, tie = read_records(FIXTURES / "stored" / "0.3.0" / "played.jsonl")
    abandoned = tie.model_copy(update={"actions": tie.actions[:1], "exchanges": ()})
    assert (tie.rewards, tie.ended, abandoned.ended) == ((0, 0), True, False)
    person = played.people[0]
    assert (played.started, person.participant, person.looks[0].shown) == (None, "p1", None)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"rewards": [9, 0, 0]}, "its game pays"), ({"actions": [18, 20]}, "move 2")],
)
def test_replaying_checks_moves_and_rewards(line, change, message):
    with pytest.raises(DackelError, match=message):
        list(_records.parse_record(edited(line, **change)).replay())


def test_a_failed_write_keeps_the_old_file(finished, line, tmp_path):
    def records():
        yield finished.record()
        raise KeyboardInterrupt

    (tmp_path / "g").write_bytes(line)
    with pytest.raises(KeyboardInterrupt):
        write_records(tmp_path / "g", records())
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [line]


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=5), inner, max_size=3)
    ),
    max_leaves=6,
)


@pytest.mark.filterwarnings("ignore:.*is left out")
@given(st.data())
def test_any_line_gives_a_game_or_our_own_error(line, tmp_path, data):
    version = data.draw(st.integers(1, 4))
    content = json.loads(
        edited(line, version=version, people=[PERSON, None, None], exchanges=[SAID])
    )
    person = content["people"][0]
    sections = [content, content["options"], content["deal"], person, *person["looks"]]
    section = data.draw(st.sampled_from([*sections, *content["exchanges"]]))
    section[data.draw(st.sampled_from(sorted(section)))] = data.draw(json_values)
    cut = data.draw(st.integers(0, len(line)))
    for changed in (
        json.dumps(content).encode(),
        line[:cut] + data.draw(st.binary()) + line[cut + 1 :],
        data.draw(st.text()).encode(),
    ):
        (tmp_path / "g").write_bytes(changed)
        try:
            for record in read_records(tmp_path / "g"):
                assert len(list(record.replay())) == len(record.actions) + 1
        except DackelError as error:
            assert str(error)

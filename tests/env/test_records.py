import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dackel_env import DackelError, _records, read_records, write_records
from playing import CAT, FIXTURES, dealt, moves_of, roll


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


def test_editors_marks_and_blank_lines_do_no_harm(line, tmp_path):
    (tmp_path / "g").write_bytes(b"\xef\xbb\xbf" + line.replace(b"\n", b"\r\n\r\n") + line.strip())
    assert [record.agents for record in read_records(tmp_path / "g")] == [("a", "b", "ü")] * 2


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda line: line[:200], "not a whole line of JSON"),
        (lambda line: b"[" * 10**5, "not a whole line of JSON"),
        (lambda line: b"{}", "it is no game record"),
        (lambda line: edited(line, version=3), "it has version 3.*newer"),
        (lambda line: edited(line, env_version=1), "it has env_version 1"),
        (lambda line: edited(line, actions=[23]), "actions.0"),
        (lambda line: edited(line, agents=["a"]), "agents: expected 3"),
        (lambda line: edited(line, digests=["a"]), "digests: expected 3"),
        (lambda line: b" " * 2**24 + line, "a line may have at most"),
    ],
)
def test_reading_streams_up_to_a_damaged_line_and_names_it(line, tmp_path, damage, message):
    (tmp_path / "g").write_bytes(line + damage(line))
    records = read_records(tmp_path / "g")
    assert next(records).seed == 0
    with pytest.raises(DackelError, match=f"line 2: {message}"):
        next(records)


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


@given(st.data())
def test_any_line_gives_a_game_or_our_own_error(line, tmp_path, data):
    content = json.loads(line)
    section = data.draw(st.sampled_from([content, content["options"], content["deal"]]))
    section[data.draw(st.sampled_from(sorted(section)))] = data.draw(json_values)
    cut = data.draw(st.integers(0, len(line)))
    for changed in (
        json.dumps(content).encode(),
        line[:cut] + data.draw(st.binary()) + line[cut + 1 :],
    ):
        (tmp_path / "g").write_bytes(changed)
        try:
            for record in read_records(tmp_path / "g"):
                assert len(list(record.replay())) == len(record.actions) + 1
        except DackelError as error:
            assert str(error)

import pytest

from dackel_env import DackelError
from dackel_env._base.formats import Format

THIRD = Format(
    "note", "note", (lambda old: old | {"b": old["a"]}, lambda old: old | {"c": 2 * old["b"]})
)


@pytest.mark.parametrize(
    "stored", [{"version": 1, "a": 2}, {"version": 2, "b": 2}, {"version": 3, "c": 4}]
)
def test_each_older_version_goes_through_the_upgrades_after_it(stored):
    read = THIRD.read(THIRD.header | stored, "n.json")
    assert (read["version"], read["c"]) == (3, 4)


@pytest.mark.parametrize("version", ["2", 2.0, "2.0"])
def test_a_version_may_have_become_a_text_or_a_float(version):
    stored = THIRD.header | {"version": version, "env_version": "0", "b": 2}
    assert THIRD.read(stored, "n.json") == THIRD.header | {"b": 2, "c": 4}
    assert THIRD.check(stored, "n.json") is stored


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ({"version": 4}, "version 4.*newer"),
        ({"version": "4"}, "version 4.*newer"),
        ({"env_version": 1}, "env_version 1.*newer"),
        *(({"version": odd}, "damaged: .* is no version") for odd in (0, 1.5, True, None, "two")),
        ({"env_version": [0]}, "damaged: .* is no env_version"),
        ({"version": 1}, "damaged"),
    ],
)
def test_what_cannot_be_upgraded_is_named(stored, message):
    with pytest.raises(DackelError, match=f"n.json.*{message}"):
        THIRD.read(THIRD.header | stored, "n.json")

import re
from collections import Counter
from pathlib import Path

import pytest

import dackel_agents
import dackel_env
import dackel_train


@pytest.mark.parametrize("package", [dackel_env, dackel_agents, dackel_train])
def test_nothing_looks_public_that_is_not(package):
    assert {name for name in vars(package) if not name.startswith("_")} <= {
        *package.__all__,
        "configs",
        "jax",
        "openspiel",
    }


def test_no_two_classes_share_a_name():
    folders = (Path(each.__file__).parent for each in (dackel_env, dackel_agents, dackel_train))
    source = "".join(file.read_text("utf-8") for each in folders for file in each.rglob("*.py"))
    names = Counter(re.findall(r"^class ([A-Z]\w*)", source, re.MULTILINE))
    assert [name for name, times in names.items() if times > 1] == []

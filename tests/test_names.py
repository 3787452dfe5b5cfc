import pytest

import dackel_agents
import dackel_env
import dackel_train


@pytest.mark.parametrize("package", [dackel_env, dackel_agents, dackel_train])
def test_nothing_looks_public_that_is_not(package):
    assert {name for name in vars(package) if not name.startswith("_")} <= {
        *package.__all__,
        "configs",
        "openspiel",
    }

import pickle

import pytest
from omegaconf import OmegaConf

import dackel_env
from dackel_env import Batch, DackelError, Options
from dackel_env._base.settings import as_list

HAZY = {"hand": 40, "focus": 25, "glance": 12, "slip": 10}


def test_any_sequence_or_mapping_will_do():
    plain = {"num_players": 2, "memory": ["sharp", HAZY], "looks": [1, 2], "specials": [0, 1, 2]}
    config = OmegaConf.create(plain)
    env = dackel_env.env(**config)
    assert env.options == Options(**plain)
    env.reset(0, OmegaConf.create({"deal": {"start": 1, "rolls": [["cat"] * 15]}}))
    assert env.record().deal.rolls == ((3,) * 15,)
    assert list(as_list(config.looks)) == [1, 2]
    assert as_list("racer") == ["racer"]


@pytest.mark.parametrize("make", [dackel_env.env, Options, lambda **keys: Batch(1, **keys)])
def test_an_unknown_keyword_is_refused_in_pythons_words_too(make):
    with pytest.raises(TypeError, match="unexpected keyword argument 'glimps'") as caught:
        make(glimps=True)
    assert isinstance(caught.value, DackelError)
    assert "did you mean 'glimpse'" in str(caught.value)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_an_unknown_key_further_in_is_no_keyword():
    with pytest.raises(DackelError, match=r"memory\.sleep: unknown key") as caught:
        Options(memory=HAZY | {"sleep": 1})
    assert not isinstance(caught.value, TypeError)

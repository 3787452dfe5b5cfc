import pickle

import numpy as np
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


class Tensor:
    """Behaves as torch's and JAX's arrays do. These tests also run without either."""

    def __init__(self, values):
        self._array = np.array(values)
        self.ndim, self.tolist = self._array.ndim, self._array.tolist

    def __index__(self):
        return self._array.__index__()

    def __iter__(self):
        return map(Tensor, self._array)


def test_tensors_will_do_for_numbers_lists_and_seeds():
    batch = Batch(Tensor(2), num_players=Tensor(2), looks=Tensor([1, 2]))
    assert batch.options == Options(num_players=2, looks=(1, 2))
    assert batch.reset(seeds=Tensor([4, 5])).game_seed.tolist() == [4, 5]
    assert batch.reset(Tensor(7)).game_seed[0] == 7
    with pytest.raises(DackelError, match="True is not a number"):
        Options(max_look=Tensor(True))

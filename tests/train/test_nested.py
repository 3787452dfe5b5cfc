import random

import numpy as np
import pytest
import safetensors.numpy
import torch

from dackel_agents._neural.nested import flattened, unflattened
from dackel_env import DackelError


def through_a_file(value):
    return unflattened(safetensors.numpy.load(safetensors.numpy.save(flattened(value))))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.complex128, torch.bool, torch.float32])
def test_a_tensor_of_any_type_and_layout_comes_back(dtype):
    whole = torch.arange(12.0).view(3, 4).to(dtype)
    tensors = [whole, whole.T, whole[:, 1], whole[1, 2], whole[:0], whole[0, 1].expand(3)]
    tensors.append(whole[:1, 1])
    torch.testing.assert_close(through_a_file(tensors), tensors, rtol=0, atol=0)


def test_keys_numbers_and_generators_keep_their_types():
    plain = {
        3: (0.1, float("inf"), None, True, "dict"),
        (1, "a"): ["tensor", [], {}],
        "generators": [np.random.default_rng(0).bit_generator.state, random.Random(0).getstate()],
        "arrays": [np.float32(0.1), np.array(2), np.arange(6, dtype=np.int8).reshape(2, 3).T],
    }
    assert repr(through_a_file(plain)) == repr(plain)


def test_anything_else_is_refused_with_its_place():
    with pytest.raises(DackelError, match=r"state\['seen'\]\[1\] is a set, which cannot be stored"):
        flattened({"seen": [0, {1}]})

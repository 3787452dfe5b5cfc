import numpy as np
import pytest
import torch

from dackel_env import Batch, DackelError, beliefs, features, view


@pytest.fixture
def observation():
    return Batch(6, looks=(2, 2)).reset(0).observation.reshape(2, 3, -1)


def test_a_tensor_gives_tensors_with_the_values_of_numpy(observation):
    tensor = torch.from_numpy(observation)
    torch.testing.assert_close(
        features(tensor), torch.from_numpy(features(observation)), rtol=0, atol=0
    )
    fields = view(observation)
    assert {name: field.tolist() for name, field in view(tensor).items()} == {
        name: fields[name].tolist() for name in fields.dtype.names
    }
    np.testing.assert_array_equal(beliefs(tensor), beliefs(observation))


def test_the_features_of_a_tensor_stay_on_its_device(observation):
    assert features(torch.from_numpy(observation).to("meta")).device.type == "meta"


def test_a_refusal_says_what_was_given(observation):
    with pytest.raises(DackelError, match=r"an int8 array, not torch\.float32"):
        features(torch.from_numpy(observation).float())
    with pytest.raises(DackelError, match="an int8 array of NumPy, JAX or torch, not list"):
        features(observation.tolist())

import enum
import random
from collections import Counter, OrderedDict, UserDict, defaultdict, namedtuple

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


Step = namedtuple("Step", "reward action")
Phase = enum.IntEnum("Phase", "EARLY LATE")


class Latest(OrderedDict):
    """Its constructor needs an argument, and setting an item needs an attribute."""

    def __init__(self, room):
        self.room = room

    def __setitem__(self, key, value):
        super().__setitem__(key, value)
        if len(self) > self.room:
            self.popitem(last=False)


class Trace(list):
    pass


class WithSlots(dict):
    __slots__ = ("hidden",)


class ByAttribute(dict):
    def __init__(self):
        self.__dict__ = self


@pytest.mark.parametrize(
    "value",
    [
        Counter({3: 1, 7: 2}),
        OrderedDict(b=1, a=Counter("aab")),
        defaultdict(list, seen=[1]),
        defaultdict(None),
        Step(1.0, Step(0, (2,))),
        {Step(0, 1): Trace([1, 2])},
        torch.Size([2, 3]),
        torch.ones(2).max(0),
        torch.nn.Parameter(torch.ones(2)),
        torch.nn.Parameter(torch.ones(2), requires_grad=False),
        torch.ones(2, requires_grad=True),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_subclass_comes_back_as_it_was(value):
    back = through_a_file(value)
    assert (type(back), repr(back)) == (type(value), repr(value))
    if type(value) is dict:
        assert type(back[0, 1]) is Trace


def test_a_subclass_keeps_its_attributes_and_its_order():
    latest = Latest(room=2)
    latest.update(a=1, b=2)
    latest.move_to_end("a")
    back = through_a_file(latest)
    back["c"] = 3
    assert list(back) == ["a", "c"]
    state = torch.nn.BatchNorm1d(2).state_dict()
    assert through_a_file(state)._metadata == state._metadata


def test_a_class_is_found_after_its_file_has_moved_and_is_never_imported():
    def class_in(module):
        return namedtuple("Moved", "x", module=module)

    before = class_in("first_folder.mine")
    stored, other = flattened(before(1)), class_in("second_folder.mine")
    assert type(unflattened(stored)) is before
    before.__module__ = "gone"
    assert type(unflattened(stored)) is other
    other.__module__ = "gone"
    with pytest.raises(DackelError, match="holds a Moved; import mine"):
        unflattened(stored)


@pytest.mark.parametrize(
    "value",
    [
        Phase.LATE,
        UserDict(a=1),
        defaultdict(lambda: 1),
        WithSlots(),
        ByAttribute(),
        np.ma.masked_array([1, 2], [True, False]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_would_come_back_changed_is_refused(value):
    with pytest.raises(DackelError, match=r"state\['x'\].* cannot be stored"):
        flattened({"x": value})

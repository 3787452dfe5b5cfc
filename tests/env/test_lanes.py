"""Figures in vector registers have NumPy's very digits."""

import numpy as np

from dackel_env._jit.compiler import kernel
from dackel_env._jit.lanes import (
    at_least,
    at_most,
    lanes,
    largest,
    store,
    store_by_animal,
    total,
    where,
)


@kernel
def compute(counts, shares, rows, by_animal):
    a, b = lanes(counts), lanes(shares)
    store(rows[0], (1 - a * b) / (3 + b) + a)
    store(rows[1], where(a > 0, b, 2.0))
    store(rows[2], at_most(at_least(b, 0.3), 0.7))
    store_by_animal(by_animal, (a, b))
    return total(b), largest(b), b[8]


def test_lanes_compute_as_numpy_does_and_touch_only_their_nine():
    rng = np.random.default_rng(0)
    for _ in range(50):
        counts, shares = rng.integers(-3, 4, 12, np.int8), rng.random(12)
        rows, by_animal = np.full((3, 10), 7.0), np.full(19, 7, np.float32)
        numbers = compute(counts, shares, rows, by_animal)
        a, b = counts[:9], shares[:9]
        expected = [(1 - a * b) / (3 + b) + a, np.where(a > 0, b, 2), b.clip(0.3, 0.7)]
        assert np.array_equal(rows, np.column_stack([expected, [7] * 3]))
        assert np.array_equal(by_animal, np.float32([*np.column_stack([a, b]).ravel(), 7]))
        assert numbers == (b.cumsum()[-1], b.max(), b[8])

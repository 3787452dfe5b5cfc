"""Derives an independent seed for each use of random numbers from a run's one seed."""

import numpy as np

# Evaluation has a stream of its own, so its deals never come up in training.
WEIGHTS, DEALS, UPDATES, EVALUATION, MEASUREMENT, BUILDING = range(6)


def stream_seed(seed: int, *purpose: int) -> int:
    """Return the seed for a purpose: one of the constants above, then any numbers within it."""
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)[0])

"""Independent streams of chance from one run's seed."""

import numpy as np

# Evaluation has a stream of its own, so its deals never come up in training.
WEIGHTS, DEALS, UPDATES, EVALUATION, MEASUREMENT, BUILDING = range(6)


def stream_seed(seed: int, *purpose: int) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)[0])

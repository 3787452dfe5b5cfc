"""Pickles for another process of the same release."""

import cloudpickle


def dumps(value: object) -> bytes:
    """Like `pickle.dumps`, but it also takes lambdas and classes that a notebook defines."""
    return bytes(cloudpickle.dumps(value))

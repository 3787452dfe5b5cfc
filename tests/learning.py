"""What the trainer's tests share."""

import csv

import numpy as np

from dackel_train._algorithms.ppo.learner import Learner
from dackel_train._config.sources import Sources
from dackel_train._config.training import TrainConfig


def learner_for(keys):
    config = TrainConfig(**keys)
    return Learner(config, Sources.of(config))


def rollout_of(learner):
    learner.collect(np.random.default_rng(0))
    return learner.collector.buffer


def metrics(folder):
    with (folder / "metrics.csv").open() as file:
        return [{k: v for k, v in row.items() if "second" not in k} for row in csv.DictReader(file)]


def outcome(folder):
    return (folder / "checkpoint.safetensors").read_bytes(), metrics(folder)


class Stop(Exception):
    pass


def stop_after(updates, error=Stop):
    """A callback."""

    def callback(row, agent):
        if row["updates"] == updates:
            raise error

    return callback

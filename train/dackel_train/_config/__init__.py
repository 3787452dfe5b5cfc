"""Reads, checks and completes configs. `training.py` has the config of a training run."""

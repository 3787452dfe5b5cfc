"""Interfaces for outside learners: Gymnasium, `transitions`, `episodes` and `RecurrentAgent`."""

"""Interfaces for outside learners: the Gymnasium environments, and `transitions`."""

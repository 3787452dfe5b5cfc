"""Experiments that are made of several runs or tournaments."""

"""Measures how good agents are: tournaments, exploitability and reviews."""

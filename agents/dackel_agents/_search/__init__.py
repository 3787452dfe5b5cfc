"""Estimates what a move is worth, by rollouts in sampled games that fit what its seat knows.

Such a sampled game is called a world. The agent that plays the rollouts is called the judge.
"""

"""The project's own PPO, with action masks and self-play. `learner.py` is the place to start."""

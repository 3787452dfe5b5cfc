"""Masked PPO over batches of games, on top of sb3-contrib."""

"""Masked PPO: the critic, the loss and the update."""

"""Stock stable-baselines3."""

"""Keeping the games, so that a tournament can go on where it stopped."""

"""Basics for all three packages: the game's constants, errors, checks, files and settings."""

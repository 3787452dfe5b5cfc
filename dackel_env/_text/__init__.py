"""Describes the game in English and reads moves from text, for people and language models."""

"""The game in English, for agents that read and write text."""

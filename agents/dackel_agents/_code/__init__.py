"""Reads and loads users' Python files, sends them to workers, and names them in errors."""

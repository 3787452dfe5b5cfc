"""The game as compiled code. Apart from `guarded`, it relies on callers to check its input."""

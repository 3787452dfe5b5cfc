"""Ready configs, usable by name."""

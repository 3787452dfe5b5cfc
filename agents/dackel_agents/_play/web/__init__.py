"""A person's game in the browser."""

"""All that knows numba's ways."""

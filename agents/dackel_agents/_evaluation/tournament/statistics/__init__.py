"""Win shares, ratings and their intervals, computed from the finished games."""

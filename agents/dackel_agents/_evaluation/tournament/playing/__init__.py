"""Playing the games: a worker takes one part of them, and plays it as a batch."""

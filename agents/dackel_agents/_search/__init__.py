"""What a move is worth: worlds that fit what a seat knows, rollouts in them, and search."""

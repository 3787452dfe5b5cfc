"""How good agents are."""

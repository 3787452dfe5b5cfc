"""Networks, their checkpoints and the agents that play them. Only `modules` needs torch."""

"""What is to be played: the settings, the agents, their line-ups and the deals."""

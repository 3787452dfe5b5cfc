"""What an agent is and is given, and the table that seats agents at a batch of games."""

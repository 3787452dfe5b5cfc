"""The interface of an agent, its traits, and the table that seats agents at a batch of games."""

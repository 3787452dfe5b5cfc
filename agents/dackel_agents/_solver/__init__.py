"""Small games laid out whole, CFR on them, and the agent that plays its solution."""

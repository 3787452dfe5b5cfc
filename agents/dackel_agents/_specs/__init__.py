"""Parsing a spec, loading code, and telling what an agent's content is."""

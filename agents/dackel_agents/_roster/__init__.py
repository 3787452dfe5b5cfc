"""Turns whatever a user gives for an agent into that agent: text, then `Spec`, then a pin."""

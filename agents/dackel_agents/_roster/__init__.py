"""The one way from what a user gives to an agent."""

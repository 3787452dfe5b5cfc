"""Analyses of the games that people played: their decisions, and the rates of their memory."""

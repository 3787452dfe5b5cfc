"""Tournaments: who meets whom, playing in parts, statistics and reports."""

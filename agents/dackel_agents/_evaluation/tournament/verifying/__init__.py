"""Checks that a folder's results follow from its stored games, for `dackel verify`."""

"""A sweep trains each of several settings with each of several seeds, as ordinary runs."""

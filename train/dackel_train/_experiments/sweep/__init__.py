"""A grid of settings × seeds, each trained as an ordinary run."""

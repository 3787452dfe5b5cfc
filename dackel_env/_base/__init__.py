"""What all three packages stand on: words, errors, checks, files, settings and formats."""

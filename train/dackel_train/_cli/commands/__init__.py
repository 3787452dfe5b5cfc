"""Each command has one file, and imports what it needs only when it runs, so `--help` is quick."""

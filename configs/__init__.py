"""The shipped configs, which a command takes by name, as in `dackel train quick`."""

"""The results for people to read: in the terminal, as an HTML page and in a notebook."""

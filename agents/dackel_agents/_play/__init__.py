"""Single games for people: replays, and a seat at the table."""

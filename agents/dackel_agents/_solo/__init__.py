"""One seat against agents, in Gymnasium."""

"""The memory benchmark: its runs, their scores and the plot."""

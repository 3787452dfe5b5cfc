"""Tournaments. Start reading at `run.py`, which has the public function, and then `loop.py`.

The loop uses five folders, each of which imports only from those before it: `planning`,
`storage`, `playing`, `statistics` and `report`. `verifying` checks a finished folder.
"""

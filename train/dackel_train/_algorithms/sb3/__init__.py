"""Training with the unchanged `MaskablePPO` of sb3-contrib, and the environments for it."""

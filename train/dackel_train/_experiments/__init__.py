"""Work made of many runs or tournaments: sweeps, grids, the memory benchmark and `exploit`."""

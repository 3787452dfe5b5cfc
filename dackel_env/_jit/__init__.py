"""Compiling with numba: flags, the cache on disk, and operations that numba lacks."""

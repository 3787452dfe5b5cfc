"""The memory benchmark trains networks on tasks that need a memory, and scores them."""

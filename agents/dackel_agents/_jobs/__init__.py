"""What long jobs share: executors, progress, extras, and tables and pages on disk."""

"""What jobs show and write: progress, CSV, pages, and the line for a missing extra."""

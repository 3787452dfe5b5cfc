"""Shows a recorded game as text, as a GIF or as a page."""

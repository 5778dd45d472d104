"""Reading order and blocks."""

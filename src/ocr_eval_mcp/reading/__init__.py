"""What a worker does with one page."""

"""Reading order, blocks and tables."""

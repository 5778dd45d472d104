"""Workers, the page cache and cursors."""

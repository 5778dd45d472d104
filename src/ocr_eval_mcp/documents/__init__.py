"""Files as pages: opening them, going through them, and getting each read."""

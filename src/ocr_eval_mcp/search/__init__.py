"""Finding words on a page."""

"""A PDF page's own text: its glyphs, and which of them a viewer shows."""

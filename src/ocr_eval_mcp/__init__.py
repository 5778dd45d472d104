"""Read scans and PDFs with several OCR engines, and say how far to trust the text."""

__version__ = "0.1.0"

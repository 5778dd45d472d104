"""The system's Tesseract program."""

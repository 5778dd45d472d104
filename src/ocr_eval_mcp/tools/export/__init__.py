"""export_ocr."""

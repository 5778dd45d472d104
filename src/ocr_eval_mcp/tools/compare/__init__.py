"""compare_engines."""

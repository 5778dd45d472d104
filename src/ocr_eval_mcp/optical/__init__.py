"""Long text as dense pictures for vision models."""

"""evaluate_accuracy."""

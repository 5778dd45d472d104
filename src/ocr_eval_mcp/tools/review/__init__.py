"""get_review and submit_review."""

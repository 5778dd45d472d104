"""What reviewers found printed on a page: keeping it, and putting it into any reading of that page."""

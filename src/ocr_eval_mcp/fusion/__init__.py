"""Several readings of a page: aligned, voted on, and each given an estimate of its error."""

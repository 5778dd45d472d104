"""Error rates against a transcript."""

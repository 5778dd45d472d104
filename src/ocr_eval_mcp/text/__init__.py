"""Languages, words and word lists."""

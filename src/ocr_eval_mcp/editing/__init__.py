"""Marking and erasing words, and pictures of pages. This runs in workers."""

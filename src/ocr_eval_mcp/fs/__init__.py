"""Paths and files: the guard, listing, reading and writing."""

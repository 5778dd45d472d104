"""Checking a page's recognised lines against its ink, for what a recogniser of lines drops or cannot see."""

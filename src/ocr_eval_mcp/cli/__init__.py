"""Commands over the tools."""

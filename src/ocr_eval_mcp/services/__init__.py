"""One module per use case, with its request and result models."""

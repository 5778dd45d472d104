"""One module or folder for each tool, with its request and result models."""

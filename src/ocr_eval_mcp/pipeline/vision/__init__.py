"""The workers' part in a vision model's reading: the picture that it is sent, and the page made of its answer."""

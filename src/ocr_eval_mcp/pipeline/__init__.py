"""One page from its file to a `Page`, with all routing of engines. This runs in workers."""

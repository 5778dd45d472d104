"""The requests, results and paging that tools share."""

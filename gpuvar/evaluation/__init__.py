"""Results beside catalogues: other people's labels, and scores."""

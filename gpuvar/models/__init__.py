"""The three models, each with its features, its job and its weights."""

"""The default period search: candidates, their features, and the choice among them."""

"""The scores, checks and reviews of the long-period search."""

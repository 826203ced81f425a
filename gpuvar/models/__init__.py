"""Model folders, inference and scoring."""

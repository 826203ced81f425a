"""Finding periods."""

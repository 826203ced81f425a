"""Results and other tables, to files and back."""

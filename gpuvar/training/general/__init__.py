"""Training a general model."""

"""Training an asassn model."""

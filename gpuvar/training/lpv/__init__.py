"""Training an lpv model (sections 2.3 and 3). This needs the extra `train`."""

"""The default model: gpuvar's own search and classifier."""

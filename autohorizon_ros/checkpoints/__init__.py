"""Finds and reads checkpoints as their own libraries save them. Nothing here imports JAX."""

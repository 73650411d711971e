"""π0.5 as pure JAX functions of a parameter tree, for inference and training alike."""

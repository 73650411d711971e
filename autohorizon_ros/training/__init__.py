"""Makes the bundled policies: a scripted teacher, its demonstrations, and flow-matching training."""

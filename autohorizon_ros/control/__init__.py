"""From chunks to trajectories. Time is always an argument, so the same code runs live and in virtual time."""

"""Which processes run, and how. The launch file and `autohorizon run` both start what `description` describes."""

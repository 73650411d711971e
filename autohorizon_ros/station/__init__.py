"""What stands behind the controllers' topics: the trajectory follower and the simulated station."""

"""`autohorizon bench`: the engine beside stock openpi, on random weights. It needs no ROS and no network."""

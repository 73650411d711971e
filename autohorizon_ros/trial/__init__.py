"""`autohorizon trial`: a blind comparison on any robot, judged by its operator."""

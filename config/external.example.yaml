# One YAM arm on controllers that you run, for robot:=external. Copy this file, and go through it with docs/hardware.md.

# By the names in your joint states, in the order of the policy's state and actions, and in the policy's units.
joints:
  joint1:   {range: [-2.61799, 3.14159], velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  joint2:   {range: [0, 3.66519],        velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  joint3:   {range: [0, 3.14159],        velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  joint4:   {range: [-1.69297, 1.5708],  velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  joint5:   {range: [-1.5708, 1.5708],   velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  joint6:   {range: [-2.0944, 2.0944],   velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  # The controller has offset + scale * the policy's value. This gripper is in metres: 0 is closed, and -0.0475 open.
  finger:   {range: [0, 1], velocity: 3, acceleration: 25, jerk: 900, max_gap: 1.5, max_excursion: 0.5, scale: -0.0475}

joint_states: /joint_states

# trajectory: joint_trajectory_controller, or anything that follows stamped trajectories as it does.
# point: a JointTrajectory of one point, at 100 Hz, for a driver that jumps to the last point.
# array: a Float64MultiArray in the order of `joints`, at 100 Hz, as forward_command_controller takes.
controllers:
  - topic: /arm_controller/joint_trajectory
    interface: CHOOSE
    joints: [joint1, joint2, joint3, joint4, joint5, joint6]
  - topic: /gripper_controller/commands
    interface: CHOOSE
    joints: [finger]

arms:
  only:
    joints: [joint1, joint2, joint3, joint4, joint5, joint6, finger]
    base: [0, 0.305, 0]
    yaw: 0
    start: [-0.6094, 0.5835, 0.8425, -1.0168, -0.1108, -0.4580, 1]   # add `park` to be parked on Ctrl-C

cameras:
  top: {topic: /camera/camera/color/image_raw, crop: [80, 0, 480, 480]}
  wrist: {topic: /wrist/image_raw/compressed, compressed: true, rotate: 180}

# Metres, in the frame of `base`. No part of an arm is sent below the table, or nearer than the clearance to the other
# arm or to a box. `workspace: none` does without these checks.
workspace:
  table: -0.01
  clearance: 0.01
  keep_out:
    camera_post: {min: [-0.25, -0.04, 0], max: [-0.15, 0.04, 1.0]}

speed_scale: 0.25       # stretches time for all joints together; raise it only after clean runs
delivery_margin: 0.05   # seconds in which a trajectory reaches its controller

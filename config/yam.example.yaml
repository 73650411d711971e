# Two YAM arms on our driver, for robot:=yam. Copy this file, and go through it with docs/hardware.md.

arms:
  left:
    joints: [left_joint1, left_joint2, left_joint3, left_joint4, left_joint5, left_joint6, left_gripper]
    base: [0, 0.305, 0]   # measure it: the centre of the base's underside; x forward, y left, z up
    yaw: 0
    start: [-0.6094, 0.5835, 0.8425, -1.0168, -0.1108, -0.4580, 1]   # where your demonstrations begin
    park: [0, 0, 0, 0, 0, 0]   # where it can rest without torque
    # gripper_limits is [closed, open] as the driver logs them, or `calibrate` to sweep the gripper at each start.
    can: {channel: can_left, gripper: linear_4310, gripper_limits: CHOOSE}
  right:
    joints: [right_joint1, right_joint2, right_joint3, right_joint4, right_joint5, right_joint6, right_gripper]
    base: [0, -0.305, 0]
    yaw: 0
    start: [0.3214, 0.5644, 0.8009, -1.0180, -0.1802, 0.4129, 1]
    park: [0, 0, 0, 0, 0, 0]
    can: {channel: can_right, gripper: linear_4310, gripper_limits: CHOOSE}

# Instead of `realsense`, give `usb_cam: {device: /dev/v4l/by-id/...}`, or neither for a topic that exists already.
cameras:
  top: {topic: top/image_raw, realsense: {serial: SERIAL}}
  left_wrist: {topic: left_wrist/image_raw, realsense: {serial: SERIAL}}
  right_wrist: {topic: right_wrist/image_raw, realsense: {serial: SERIAL}}

# Metres, in the frame of `base`. No part of an arm is sent below the table, or nearer than the clearance to the other
# arm or to a box. `workspace: none` does without these checks.
workspace:
  table: -0.01
  clearance: 0.01
  keep_out:
    camera_post: {min: [-0.25, -0.04, 0], max: [-0.15, 0.04, 1.0]}

speed_scale: 0.25       # stretches time for all joints together; raise it only after clean runs
delivery_margin: 0.05   # seconds in which a trajectory reaches its controller

# In the order of the policy's state and actions. 1.5 rad/s is what I2RT's own deployment allows.
joints:
  left_joint1:   {range: [-2.61799, 3.14159], velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  left_joint2:   {range: [0, 3.66519],        velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  left_joint3:   {range: [0, 3.14159],        velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  left_joint4:   {range: [-1.69297, 1.5708],  velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  left_joint5:   {range: [-1.5708, 1.5708],   velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  left_joint6:   {range: [-2.0944, 2.0944],   velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  left_gripper:  {range: [0, 1],              velocity: 3, acceleration: 25, jerk: 900, max_gap: 1.5, max_excursion: 0.5}
  right_joint1:  {range: [-2.61799, 3.14159], velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  right_joint2:  {range: [0, 3.66519],        velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  right_joint3:  {range: [0, 3.14159],        velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  right_joint4:  {range: [-1.69297, 1.5708],  velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  right_joint5:  {range: [-1.5708, 1.5708],   velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  right_joint6:  {range: [-2.0944, 2.0944],   velocity: 1.5, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  right_gripper: {range: [0, 1],              velocity: 3, acceleration: 25, jerk: 900, max_gap: 1.5, max_excursion: 0.5}

controllers:
  - topic: left_arm_controller/joint_trajectory
    joints: [left_joint1, left_joint2, left_joint3, left_joint4, left_joint5, left_joint6, left_gripper]
  - topic: right_arm_controller/joint_trajectory
    joints: [right_joint1, right_joint2, right_joint3, right_joint4, right_joint5, right_joint6, right_gripper]

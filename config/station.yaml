# The simulated dual YAM station. docs/configuration.md describes every key.

# In the order of the policy's state and actions. Arm joints are in radians; grippers run from 0 (closed) to 1 (open).
# A gripper that holds something never reaches its command, so its max_gap exceeds its range.
joints:
  left_joint1:   {range: [-2.61799, 3.14159], velocity: 2, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  left_joint2:   {range: [0, 3.66519],        velocity: 2, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  left_joint3:   {range: [0, 3.14159],        velocity: 2, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  left_joint4:   {range: [-1.69297, 1.5708],  velocity: 2, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  left_joint5:   {range: [-1.5708, 1.5708],   velocity: 2, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  left_joint6:   {range: [-2.0944, 2.0944],   velocity: 2, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  left_gripper:  {range: [0, 1],              velocity: 3, acceleration: 25, jerk: 900, max_gap: 1.5, max_excursion: 0.5}
  right_joint1:  {range: [-2.61799, 3.14159], velocity: 2, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  right_joint2:  {range: [0, 3.66519],        velocity: 2, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  right_joint3:  {range: [0, 3.14159],        velocity: 2, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  right_joint4:  {range: [-1.69297, 1.5708],  velocity: 2, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  right_joint5:  {range: [-1.5708, 1.5708],   velocity: 2, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  right_joint6:  {range: [-2.0944, 2.0944],   velocity: 2, acceleration: 10, jerk: 200, max_gap: 0.6, max_excursion: 0.2}
  right_gripper: {range: [0, 1],              velocity: 3, acceleration: 25, jerk: 900, max_gap: 1.5, max_excursion: 0.5}

controllers:
  - topic: left_arm_controller/joint_trajectory
    joints: [left_joint1, left_joint2, left_joint3, left_joint4, left_joint5, left_joint6, left_gripper]
  - topic: right_arm_controller/joint_trajectory
    joints: [right_joint1, right_joint2, right_joint3, right_joint4, right_joint5, right_joint6, right_gripper]

cameras:
  top: {topic: top/image_raw}
  left_wrist: {topic: left_wrist/image_raw}
  right_wrist: {topic: right_wrist/image_raw}

speed_scale: 1.0        # below 1, time is stretched for all joints together
delivery_margin: 0.05   # seconds in which a trajectory reaches its controller

# Where the simulator has them. For the ramp to the start pose, the URDF and the markers.
arms:
  left:
    joints: [left_joint1, left_joint2, left_joint3, left_joint4, left_joint5, left_joint6, left_gripper]
    base: [0, 0.305, 0]
    yaw: 0
    start: [-0.6094, 0.5835, 0.8425, -1.0168, -0.1108, -0.4580, 1]
  right:
    joints: [right_joint1, right_joint2, right_joint3, right_joint4, right_joint5, right_joint6, right_gripper]
    base: [0, -0.305, 0]
    yaw: 0
    start: [0.3214, 0.5644, 0.8009, -1.0180, -0.1802, 0.4129, 1]

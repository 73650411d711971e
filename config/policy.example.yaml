# What a checkpoint does not store. Take each value from how it was trained: a wrong one gives wrong motion, so none
# of these has a default. docs/checkpoints.md lists all keys, and which of them your kind of policy needs.

rate: 30                # rows per second: the frame rate of the data set

# The policy's camera keys, and the station's camera for each. Leave out those that were masked in training.
cameras:
  base_0_rgb: top
  left_wrist_0_rgb: left_wrist
  right_wrist_0_rgb: right_wrist

# A LeRobot checkpoint or an openpi config has the rest already.
horizon: 50             # rows in a chunk: model.action_horizon
state_in_prompt: true   # model.discrete_state_input

# One entry for each joint: true where actions are offsets from the observed state (the DeltaActions mask).
relative: [true, true, true, true, true, true, false,
           true, true, true, true, true, true, false]

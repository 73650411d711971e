# What an openpi checkpoint does not store. Take each value from the TrainConfig that it was trained with:
# a wrong one gives wrong motion, so the first six have no defaults. docs/configuration.md lists all keys.

horizon: 50             # rows in a chunk: model.action_horizon
rate: 30                # rows per second: the frame rate of the data set
state_in_prompt: true   # model.discrete_state_input

# One entry for each joint: true where actions are offsets from the observed state (the DeltaActions mask).
relative: [true, true, true, true, true, true, false,
           true, true, true, true, true, true, false]

# The checkpoint's camera keys, and the station's camera for each. Leave out those that were masked in training.
cameras:
  base_0_rgb: top
  left_wrist_0_rgb: left_wrist
  right_wrist_0_rgb: right_wrist

# openpi leaves it here on its first run. A relative path starts at this file's folder.
tokenizer: ~/.cache/openpi/big_vision/paligemma_tokenizer.model

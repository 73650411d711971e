# The states that the policy was trained on, in robot units. Latched. Both are empty if the policy does not say.

float64[] low   # for each joint, the 1st percentile
float64[] high  # and the 99th

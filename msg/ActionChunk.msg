# The policy's whole prediction. The policy never truncates it.

builtin_interfaces/Time stamp  # on the policy's clock, which need not agree with the robot's
uint64 request_id
string error                   # why there is no chunk; empty if there is one
uint32 noise_seed
uint16 rows
uint16 joints
float64[] actions              # rows x joints, row-major, in absolute robot units
HorizonInfo horizon
float32[] attention            # rows x rows, row-major, where the soft pointer was used
float32[] disagreement         # one for each row, where consensus was used
float64 inference_seconds      # without any padding of the latency

"""The names by which the nodes find each other. All but one are relative, so a namespace moves them."""

REQUEST = "chunk_request"
OBSERVATION = "observation"
CHUNK = "action_chunk"
POLICY_INFO = "policy_info"
STATE_STATISTICS = "state_statistics"
CAMERA_PROBLEM = "camera_problem"
CAMERA_CHECKS = "camera_checks"
PLAN = "motion_plan"
STATUS = "executor/status"
HEARTBEAT = "executor/heartbeat"
DRIVER_STATUS = "driver/status"
EMERGENCY_STOP = "emergency_stop"
EPISODE = "episode_result"
DIAGNOSTICS = "/diagnostics"

# std_srvs/Trigger, by the name that `autohorizon control` takes.
ACTIONS = ("arm", "disarm", "ramp", "nudge", "start", "pause", "resume", "stop", "emergency_stop", "reset")
SERVICES = {action: f"executor/{action}" for action in ACTIONS} | {"release": "driver/release"}
DRIVER_RESET = "driver/reset"

"""The names by which the nodes find each other. All are relative, so a namespace moves them."""

REQUEST = "chunk_request"
OBSERVATION = "observation"
CHUNK = "action_chunk"
POLICY_INFO = "policy_info"
CAMERA_PROBLEM = "camera_problem"
PLAN = "motion_plan"
STATUS = "executor/status"
EPISODE = "episode_result"

START_SERVICE = "executor/start"
STOP_SERVICE = "executor/stop"
RESET_SERVICE = "executor/reset"

"""The names by which the nodes find each other. All but two are relative, so a namespace moves them."""

REQUEST = "chunk_request"
OBSERVATION = "observation"
CHUNK = "action_chunk"
POLICY_INFO = "policy_info"
POLICY_CONFIGURATION = "policy_configuration"
POLICY_ORDER = "policy_order"
POLICY_READINESS = "policy_readiness"
POLICY_HEARTBEAT = "policy/heartbeat"
CONFIGURATION = "configuration"
STATE_STATISTICS = "state_statistics"
CAMERA_PROBLEM = "camera_problem"
CAMERA_CHECKS = "camera_checks"
PLAN = "motion_plan"
STATUS = "executor/status"
HEARTBEAT = "executor/heartbeat"
DRIVER_STATUS = "driver/status"
EMERGENCY_STOP = "emergency_stop"
EPISODE = "episode_result"
VERDICT = "trial_verdict"
SUCCESS = "simulator/success"
DESCRIPTION = "robot_description"
PATHS = "planned_paths"
ATTENTION = "attention/image_raw"
DIAGNOSTICS = "/diagnostics"
CLOCK = "/clock"

TASK = "run_task"
LAY_OUT = "simulator/lay_out"

# std_srvs/Trigger, by the name that `autohorizon control` takes.
ACTIONS = ("arm", "disarm", "ramp", "nudge", "start", "pause", "resume", "stop", "emergency_stop", "reset")
SERVICES = {action: f"executor/{action}" for action in ACTIONS} | {"release": "driver/release"}
DRIVER_RESET = "driver/reset"


def control_command(namespace: str) -> str:
    return "autohorizon control" + (f" --namespace {where}" if (where := namespace.strip("/")) else "")

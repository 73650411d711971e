"""The state of a SocketCAN interface."""

import json
import subprocess

BITRATE = 1_000_000


def link_problem(channel: str) -> str:
    """What is wrong with it, and the remedy. Empty if nothing is."""
    shown = subprocess.run(["ip", "-details", "-json", "link", "show", "dev", channel], capture_output=True, text=True)
    if shown.returncode:
        return f"there is no interface {channel}; plug in the adapter, and compare `ip link` with `can.channel`"
    (link,) = json.loads(shown.stdout)
    details = link.get("linkinfo", {}).get("info_data", {})
    state, bitrate = details.get("state", "ERROR-ACTIVE"), details.get("bittiming", {}).get("bitrate", BITRATE)
    restart = f"run `sudo ip link set {channel} down && sudo ip link set {channel} up type can bitrate {BITRATE}`"
    if link["link_type"] != "can":
        return f"{channel} is not a CAN interface; correct `can.channel`"
    if "UP" not in link["flags"]:
        return f"{channel} is down; {restart}"
    if bitrate != BITRATE:
        return f"{channel} runs at {bitrate} bit/s; {restart}"
    if state != "ERROR-ACTIVE":  # which is CAN's name for healthy
        return f"{channel} is {state}; check the cable and the arm's power, then {restart}"
    return ""

"""Gives a simulated run a DDS world of its own, so that it cannot command a real arm or meet another simulation."""

import socket

from autohorizon_ros.errors import InputError
from autohorizon_ros.settings import CONFIG

PROFILE = CONFIG / "loopback.xml"
DOMAINS = range(40, 100)  # their ports stay below Linux's ephemeral range

_claims: list[socket.socket] = []


def isolated_environment() -> dict[str, str]:
    """Environment variables for a domain that stays reserved until this process ends."""
    if not PROFILE.is_file():  # Fast DDS would fall back to multicast without a word
        raise InputError(f"the DDS profile {PROFILE} is missing; install the package again")
    return {
        "ROS_DOMAIN_ID": str(_claim_domain()),
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(PROFILE.resolve()),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        # Each of these would add peers or transports to the profile's, or switch it off.
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "ROS_LOCALHOST_ONLY": "",
        "FASTDDS_ENVIRONMENT_FILE": "",
        "SKIP_DEFAULT_XML_FILE": "1",
    }


def _claim_domain() -> int:
    claim = socket.socket(socket.AF_UNIX)
    for domain in DOMAINS:
        try:
            claim.bind(f"\0autohorizon-domain-{domain}")  # an abstract name goes away with its process
        except OSError:
            continue
        _claims.append(claim)
        return domain
    claim.close()
    raise InputError(f"all {len(DOMAINS)} DDS domains for simulated runs are in use")

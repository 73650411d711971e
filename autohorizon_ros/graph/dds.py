"""The environment variables that set up Fast DDS."""

import os

from autohorizon_ros.claims import claim
from autohorizon_ros.errors import InputError
from autohorizon_ros.settings import CONFIG

PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
DOMAINS = range(40, 100)  # their ports stay below Linux's ephemeral range


def shared_environment(profile: str = "large_images.xml") -> dict[str, str]:
    """For a real robot: the user's domain and middleware, and unless they have a profile, room for large images."""
    return {} if os.environ.get(PROFILE_VARIABLE) else _profile(profile)


def isolated_environment() -> dict[str, str]:
    """A world of its own for a simulated run, so that it cannot command a real arm or meet another simulation.

    The domain stays reserved until this process ends.
    """
    domain = next((domain for domain in DOMAINS if claim(f"domain-{domain}")), None)
    if domain is None:
        raise InputError(f"all {len(DOMAINS)} DDS domains for simulated runs are in use")
    return _profile("loopback.xml") | {
        "ROS_DOMAIN_ID": str(domain),
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        # Each of these would add peers or transports to the profile's, or switch it off.
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "ROS_LOCALHOST_ONLY": "",
        "FASTDDS_ENVIRONMENT_FILE": "",
        "SKIP_DEFAULT_XML_FILE": "1",
    }


def _profile(name: str) -> dict[str, str]:
    if not (CONFIG / name).is_file():  # Fast DDS would fall back to its defaults without a word
        raise InputError(f"the DDS profile {CONFIG / name} is missing; install the package again")
    return {PROFILE_VARIABLE: str((CONFIG / name).resolve())}

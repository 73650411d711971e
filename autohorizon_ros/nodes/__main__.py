"""`python -m autohorizon_ros.nodes NAME --ros-args ...` runs one node."""

import os
import signal
import sys
from importlib import import_module

from autohorizon_ros.errors import report_errors


def main() -> int:
    name = sys.argv[1]
    kind = getattr(import_module(f"autohorizon_ros.nodes.{name}"), name.title().replace("_", ""))
    import_module("autohorizon_ros.nodes.base").run(kind, sys.argv)
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # while importing there is nothing to clean up
    status = report_errors(main)
    sys.stdout.flush()
    os._exit(status)  # the policy's thread may be deep in a call that takes minutes

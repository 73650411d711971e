"""`python -m autohorizon_ros` is the `autohorizon` command, and needs no installation in a checkout."""

import sys

from autohorizon_ros.cli import main

if __name__ == "__main__":
    sys.exit(main())

"""The two files that describe a set-up: the station file and the policy file."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
CONFIG = PACKAGE / "config"
BUNDLED = PACKAGE / "bundled"

KEY_VARIABLE = "AUTOHORIZON_API_KEY"  # of a policy server; in the environment, where no process list or bag shows it

"""The one kind of error that users see as a message, without a traceback."""

import difflib
import sys
from collections.abc import Callable, Iterable


class InputError(ValueError):
    """Something that the user supplied, or must install, is missing or wrong."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not a `kind`, with the nearest valid name and all of them."""
    choices = list(known)
    nearest = difflib.get_close_matches(name, choices, n=1, cutoff=0.0)
    hint = f"; the nearest is {nearest[0]!r}" if nearest else ""
    return f"unknown {kind} {name!r}{hint} (valid: {', '.join(choices)})"


def report_errors(command: Callable[[], int]) -> int:
    """Run `command`, and turn what the user can mend into one line and an exit status."""
    try:
        return command()
    except (InputError, OSError) as error:
        message = str(error)
    except ModuleNotFoundError as error:
        message = f"{sys.executable} has no module {error.name!r}; docs/install.md says what to install"
        if error.name in ("jax", "sentencepiece", "tensorstore", "safetensors", "tokenizers", "openpi"):
            message += ", and policy_python:=PATH runs the policy in an environment of its own"
        elif error.name == "i2rt":
            message += ", and driver_python:=PATH runs the driver in an environment of its own"
    print(f"error: {message}", file=sys.stderr)
    return 2

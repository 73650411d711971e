"""The signals that ask a process to end."""

import signal

# A launcher sends this to the executor if the user, not a failure, ends the run. Without it nothing parks.
PARK = signal.SIGUSR1


def collect_stop_signals() -> list[int]:
    """From now on they interrupt nothing, and are appended to the list that is returned."""
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, PARK):
        signal.signal(number, lambda number, _: received.append(number))
    return received

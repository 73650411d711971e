"""The signals that ask a process to end."""

import signal


def collect_stop_signals() -> list[int]:
    """From now on they interrupt nothing, and are appended to the list that is returned."""
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: received.append(number))
    return received

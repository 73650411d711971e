"""Single keys from the terminal."""

import os
import select
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def single_keys() -> Iterator[None]:
    """Ctrl-C keeps its meaning."""
    before = termios.tcgetattr(sys.stdin)
    try:
        tty.setcbreak(sys.stdin)
        yield
    finally:
        with suppress(termios.error):  # the terminal may be gone
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)


def forget_keys() -> None:
    """A key pressed too early, or twice, must not set the arms moving."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)


def pressed() -> str:
    """Empty if no key waits. Enter is a newline."""
    if not select.select([sys.stdin], [], [], 0)[0]:
        return ""
    return os.read(sys.stdin.fileno(), 1).decode("latin-1").lower().replace("\r", "\n")

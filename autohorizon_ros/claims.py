"""Names that only one process of this machine can hold."""

import socket

_held: list[socket.socket] = []


def claim(name: str) -> bool:
    """Whether the name was free. It stays taken until this process ends, however it ends."""
    holder = socket.socket(socket.AF_UNIX)
    try:
        holder.bind(f"\0autohorizon-{name}")  # an abstract name leaves no file behind
    except OSError:
        holder.close()
        return False
    _held.append(holder)
    return True

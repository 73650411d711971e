"""A websocket to a policy server, with one request in flight."""

import os
from contextlib import ExitStack, suppress
from http import HTTPStatus
from typing import Any

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.protocol import State
from websockets.sync.client import connect

from autohorizon_ros.errors import InputError
from autohorizon_ros.settings import KEY_VARIABLE
from autohorizon_ros.wire.frames import MAX_BYTES, unpack

HANDSHAKE_SECONDS = 10.0
COMPILING_SECONDS = 900.0


class Connection:
    """ConnectionError means that trying again may help, and InputError that it will not."""

    def __init__(self, url: str) -> None:
        self.url, self.patience = url, COMPILING_SECONDS
        key = os.environ.get(KEY_VARIABLE)
        self._closing = ExitStack()
        try:
            opening = connect(
                url,
                additional_headers={"Authorization": f"Api-Key {key}"} if key else None,
                proxy=None,
                compression=None,
                ping_interval=None,  # openpi's server answers no ping while it compiles
                open_timeout=HANDSHAKE_SECONDS,
                close_timeout=0.1,
                max_size=MAX_BYTES,
            )
            self._socket = self._closing.enter_context(opening)
        except (OSError, EOFError, WebSocketException) as error:
            status = error.response.status_code if isinstance(error, InvalidStatus) else None
            if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                raise InputError(f"{url} refused us (HTTP {status}); set {KEY_VARIABLE} to its key") from error
            cause = "it is still loading" if status == HTTPStatus.SERVICE_UNAVAILABLE else error
            raise ConnectionError(f"cannot reach a policy server at {url}: {cause}") from error

    def greeting(self, seconds: float) -> dict[str, Any] | None:
        """What the server says unasked, if anything."""
        with suppress(TimeoutError):
            return self._receive(seconds)
        return None

    def exchange(self, frame: bytes) -> dict[str, Any]:
        try:
            with suppress(ConnectionClosed):  # receiving says why
                self._socket.send(frame)
            return self._receive(self.patience)
        except TimeoutError as error:
            self.close()  # or the late reply would be taken for the next one
            raise ConnectionError(f"{self.url} did not answer within {self.patience:.0f} s") from error

    def require_open(self) -> None:
        if self._socket.protocol.state is not State.OPEN:
            raise ConnectionError(f"the connection to {self.url} is closed")

    def answers_ping(self) -> bool:
        with suppress(ConnectionClosed):
            return self._socket.ping().wait(HANDSHAKE_SECONDS)
        return False

    def close(self) -> None:
        self._closing.close()

    def _receive(self, seconds: float) -> dict[str, Any]:
        try:
            frame = self._socket.recv(seconds)
        except ConnectionClosed as error:
            raise ConnectionError(f"lost the connection to {self.url}: {error}") from error
        if isinstance(frame, str):  # openpi sends a traceback, and closes
            self.close()
            raise InputError(f"{self.url} says: {frame.strip().splitlines()[-1][:1000] if frame.strip() else ''}")
        try:
            return unpack(frame)
        except InputError as error:
            raise InputError(f"{self.url} sent a {error}") from error

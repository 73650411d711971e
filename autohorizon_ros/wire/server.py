"""`autohorizon serve`: openpi's websocket protocol. The model works in a thread, so the server always answers."""

import asyncio
import ipaddress
import secrets
import socket
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import Any

import numpy as np
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.policy.local import Policy
from autohorizon_ros.settings import KEY_VARIABLE
from autohorizon_ros.wire.extension import Greeting, HorizonBlock, Options
from autohorizon_ros.wire.frames import EXTENSION, MAX_BYTES, pack, unpack

MAX_CLIENTS = 32


class Server:
    def __init__(self, host: str, port: int, key: str, default_prompt: str | None) -> None:
        try:
            addresses = {str(found[4][0]) for found in socket.getaddrinfo(host, port)}
        except socket.gaierror as error:
            raise InputError(f"cannot listen on {host!r}: {error.strerror}") from error
        if not key and not all(ipaddress.ip_address(address).is_loopback for address in addresses):
            raise InputError(f"to listen on {host}, beyond loopback, set {KEY_VARIABLE} to a secret that clients send")
        self._host, self._port, self._key, self._default_prompt = host, port, key, default_prompt
        self._worker = ThreadPoolExecutor(1)
        self._policy: Policy | None = None

    async def run(self, load: Callable[[], Policy], wanted: Callable[[], bool]) -> None:
        """Serve for as long as it is `wanted`. The port is taken first, so that a clash does not wait for the load."""
        # A page in a browser could otherwise reach a server on loopback.
        guards: dict[str, Any] = {
            "origins": [None],
            "process_request": self._admit,
            "max_size": MAX_BYTES,
            "max_queue": 1,
        }
        self._listener = await serve(self._talk, self._host, self._port, compression=None, ping_timeout=None, **guards)
        loading = asyncio.wrap_future(self._worker.submit(load))
        while wanted():
            if self._policy is None and loading.done():
                self._policy = loading.result()
                port = next(iter(self._listener.sockets)).getsockname()[1]
                print(f"serving {self._policy.description.kind} on ws://{self._host}:{port}", file=sys.stderr)
            await asyncio.sleep(0.05)

    def _admit(self, connection: ServerConnection, request: Request) -> Response | None:
        if self._policy is None:
            return connection.respond(HTTPStatus.SERVICE_UNAVAILABLE, "loading\n")
        if request.path == "/healthz":
            return connection.respond(HTTPStatus.OK, "OK\n")
        offered = ",".join(request.headers.get_all("Authorization")).encode(errors="replace")
        if self._key and not secrets.compare_digest(offered, f"Api-Key {self._key}".encode()):
            return connection.respond(HTTPStatus.UNAUTHORIZED, "a wrong or missing key\n")
        if len(self._listener.connections) >= MAX_CLIENTS:
            return connection.respond(HTTPStatus.TOO_MANY_REQUESTS, f"over {MAX_CLIENTS} clients\n")
        return None

    async def _talk(self, connection: ServerConnection) -> None:
        assert self._policy is not None
        policy = self._policy
        with suppress(ConnectionClosed):
            await connection.send(pack({**policy.codec.metadata, EXTENSION: Greeting.of(policy).model_dump()}))
            async for frame in connection:
                try:
                    reply = await asyncio.wrap_future(self._worker.submit(self._answer, policy, frame))
                except Exception as error:  # as openpi reports it, but a client is not shown our traceback
                    if not isinstance(error, InputError):
                        traceback.print_exception(error)
                    await connection.send(str(error) if isinstance(error, InputError) else repr(error))
                    await connection.close(CloseCode.INTERNAL_ERROR, "the error is in the previous frame")
                    return
                await connection.send(reply)

    def _answer(self, policy: Policy, frame: bytes | str) -> bytes:
        started, observation = time.perf_counter(), unpack(frame)
        extended = EXTENSION in observation
        options = Options.parse(observation.pop(EXTENSION, {}), EXTENSION)
        strategy = Strategy.parse(options.strategy)
        if self._default_prompt is not None:
            observation.setdefault("prompt", self._default_prompt)
        encode = partial(policy.codec.encode_message, observation)
        if options.prepare:
            policy.compile_for(encode(None))
            return pack({})
        policy.require(strategy)
        seed = secrets.randbits(32) if options.seed is None else options.seed
        chunk = policy.sample(
            encode, None, seed, strategy.selector, options.previous, options.delay, strategy.inpainting
        )
        block: dict[str, Any] = HorizonBlock.of(chunk.horizon).model_dump() if chunk.horizon else {}
        timing = {"infer_ms": (time.perf_counter() - started) * 1000}
        reply = {"actions": chunk.actions, EXTENSION: block | {"noise_seed": seed}}
        for name, values in (("attention", chunk.attention), ("disagreement", chunk.disagreement)):
            if extended and values is not None:
                reply[name] = np.asarray(values)
        return pack(reply | {"policy_timing": timing, "server_timing": timing})

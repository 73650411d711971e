"""Policies behind openpi's protocol: on its own server, and on ours."""

from typing import Any

import numpy as np

from autohorizon_ros.control.exchange import Chunk, Request
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.policy.observations import message_of, numbers
from autohorizon_ros.policy.source import Description, Images, Source
from autohorizon_ros.schema import validated
from autohorizon_ros.settings.policy import PolicySettings
from autohorizon_ros.settings.resolution import Resolution
from autohorizon_ros.wire.connection import COMPILING_SECONDS, Connection
from autohorizon_ros.wire.extension import Greeting, HorizonBlock
from autohorizon_ros.wire.frames import EXTENSION, pack

LEAST_PATIENCE = 10.0  # s, once the server is warm


class Remote(Source):
    def __init__(self, connection: Connection, resolution: Resolution, description: Description) -> None:
        self._connection, self.resolution, self.description = connection, resolution, description
        self._settings = resolution.settings

    def require_connection(self) -> None:
        self._connection.require_open()

    def expect(self, latency: float) -> None:
        self._connection.patience = min(max(LEAST_PATIENCE, 5 * latency), COMPILING_SECONDS)

    def close(self) -> None:
        self._connection.close()


class Openpi(Remote):
    def __init__(self, connection: Connection, resolution: Resolution) -> None:
        description = Description(name=connection.url, kind="stock openpi server", sampling_modes=["plain"])
        super().__init__(connection, resolution, description)

    def answer(self, strategy: Strategy, request: Request, images: Images, seed: int) -> Chunk:
        message = message_of(images, request.state, request.prompt, self._settings)
        try:
            reply = self._connection.exchange(pack(message))
        except InputError as error:
            raise InputError(f"{error} (do `cameras`, `state_key` and `image_layout` suit its config?)") from error
        return Chunk(numbers("the server's `actions`", reply.get("actions", ()), -1, -1))


class Ours(Remote):
    def __init__(self, connection: Connection, resolution: Resolution, metadata: object) -> None:
        greeting, url = validated(Greeting, metadata, f"the metadata of {connection.url}"), connection.url
        known = {key: value for key, value in greeting.settings.items() if key in PolicySettings.model_fields}
        for key, value in PolicySettings.parse(known, f"the settings of {url}").stated.items():
            # The names of cameras belong to a station, and a path to a machine.
            take = resolution.default if key in ("cameras", "tokenizer") else resolution.insist
            take(f"{url}, which has it from {greeting.sources.get(key)}", **{key: value})
        described = greeting.description
        super().__init__(connection, resolution, described.model_copy(update={"name": f"{url} ({described.name})"}))

    def responds(self) -> bool:
        return self._connection.answers_ping()  # the others' servers answer none while they infer

    def prepare(self, request: Request, images: Images) -> None:
        self._ask(request, images, prepare=True)

    def answer(self, strategy: Strategy, request: Request, images: Images, seed: int) -> Chunk:
        options = {"strategy": strategy.text, "previous": request.previous, "delay": request.delay, "seed": seed}
        reply = self._ask(request, images, **options)
        actions = numbers("the server's `actions`", reply.get("actions", ()), -1, -1)
        horizon = validated(HorizonBlock, reply.get(EXTENSION), "its horizon").horizon if strategy.selector else None
        attention, disagreement = (
            numbers(name, reply[name], *[len(actions)] * rank).astype(np.float32) if name in reply else None
            for name, rank in (("attention", 2), ("disagreement", 1))
        )
        return Chunk(actions, horizon, attention, disagreement)

    def _ask(self, request: Request, images: Images, **options: Any) -> dict[str, Any]:
        message = message_of(images, request.state, request.prompt, self._settings)
        return self._connection.exchange(pack(message | {EXTENSION: options}))

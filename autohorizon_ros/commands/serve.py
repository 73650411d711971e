"""`autohorizon serve`."""

import asyncio
import os
import sys
from typing import Annotated, Any, Literal

from pydantic import Field, Json, PositiveInt

from autohorizon_ros.commands import Options, Outcome
from autohorizon_ros.control.strategies import DEFAULT, Strategy
from autohorizon_ros.graph.process import POLICY_NICENESS
from autohorizon_ros.model.engine import keep_compiled_programs
from autohorizon_ros.policy.loading import load
from autohorizon_ros.policy.local import Policy
from autohorizon_ros.schema import Schema
from autohorizon_ros.settings import KEY_VARIABLE
from autohorizon_ros.settings.arguments import CheckpointName, UserPath, bundled_checkpoint, words_of
from autohorizon_ros.signals import collect_stop_signals
from autohorizon_ros.wire.server import Server


class Service(Schema):
    checkpoint: CheckpointName | None = None
    policy: UserPath | None = None
    openpi_config: str | None = None
    dtype: Literal["bfloat16", "float32"] | None = None
    mixture: tuple[PositiveInt, ...] | None = None
    prompt: str | None = None
    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    settings: Json[dict[str, Any]] = {}  # a policy file that the launch has read for us
    end_with_parent: bool = False


def main(options: Options) -> Outcome:
    service, parent = Service.parse(words_of(options.pop("arguments")) | options, "options"), os.getppid()
    server = Server(service.host, service.port, os.environ.get(KEY_VARIABLE, ""), service.prompt)
    signals = collect_stop_signals()

    def prepared() -> Policy:
        os.nice(POLICY_NICENESS)
        keep_compiled_programs()
        strategy = Strategy.parse(DEFAULT)
        overrides = service.settings | service.model_dump(include={"dtype", "mixture"}, exclude_none=True)
        policy = load(
            service.checkpoint or bundled_checkpoint(strategy), service.policy, service.openpi_config, **overrides
        )
        if policy.settings.cameras and (width := policy.description.state_width):  # else the first client shows them
            policy.warm_up(strategy, *policy.synthetic(list(policy.settings.cameras), width))
        return policy

    async def serve() -> None:
        await server.run(prepared, lambda: not signals and not (service.end_with_parent and os.getppid() != parent))
        sys.stderr.flush()
        os._exit(0)  # the model's thread may be deep in a call that takes minutes

    asyncio.run(serve())
    return Outcome("", {})

"""Our engine, server and client against openpi's own, on loopback. Run it with the Python of openpi's environment:

    PYTHONPATH=. OPENPI_PYTHON benchmarks/with_openpi.py

The checkpoints are the tests' tiny ones, so openpi's sizes and its cached tokenizer are replaced.
"""

import asyncio
import dataclasses
import os
import shutil
import socket
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np
from openpi.models import gemma, lora, model, pi0_config, siglip
from openpi.policies import policy_config
from openpi.serving.websocket_policy_server import WebsocketPolicyServer
from openpi.training import config
from openpi_client.action_chunk_broker import ActionChunkBroker
from openpi_client.websocket_client_policy import WebsocketClientPolicy

from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.policy import load_policy
from autohorizon_ros.settings.resolution import Resolution
from autohorizon_ros.wire.connection import Connection
from autohorizon_ros.wire.remote import Openpi
from autohorizon_ros.wire.server import Server

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from references import DATA, cases, observation

ALOHA = {"base_0_rgb": "cam_high", "left_wrist_0_rgb": "cam_left_wrist", "right_wrist_0_rgb": "cam_right_wrist"}


def shrink_openpi() -> None:
    def sizes(variant: str) -> Any:
        width, mlp, rank = (64, 128, 4) if "2b" in variant else (32, 80, 8)
        adapter = lora.LoRAConfig(rank=rank, alpha=3.0 * rank)  # not the usual scale of 1, so that it shows
        adapters = dict.fromkeys(["attn", "ffn"], adapter) if "lora" in variant else {}
        return gemma.Config(width, 3, mlp, 4, 1, 16, adapters)

    gemma.get_config, gemma.PALIGEMMA_VOCAB_SIZE = sizes, 448
    siglip.decode_variant = lambda _: {"width": 32, "depth": 2, "mlp_dim": 56, "num_heads": 2, "patch_size": (14, 14)}
    restore = model.restore_params
    model.restore_params = lambda path, dtype: restore(path, dtype=jnp.float32)
    data = config.LeRobotAlohaDataConfig(assets=config.AssetsConfig(asset_id="yam"), repo_id="yam", adapt_to_pi=True)
    adapted = {"paligemma_variant": "gemma_2b_lora", "action_expert_variant": "gemma_300m_lora", "action_horizon": 16}
    for name, options in {"pi05": {}, "pi0": {}, "pi05_lora": adapted}.items():
        network = pi0_config.Pi0Config(dtype="float32", pi05=name != "pi0", **options)
        own = dataclasses.replace(data, use_delta_joint_actions=name != "pi05_lora")
        config._CONFIGS_DICT[name] = config.TrainConfig(name=name, model=network, data=own, policy_metadata={"arms": 2})


def in_background(run: Any) -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = int(probe.getsockname()[1])
    threading.Thread(target=run, args=[port], daemon=True).start()
    time.sleep(1)
    return port


def compare(name: str) -> None:
    stock = policy_config.create_trained_policy(config.get_config(name), DATA / name)
    ours = load_policy(DATA / name, openpi_config=name, dtype="float32", image_layout="chw")
    port = in_background(
        lambda port: asyncio.run(Server("127.0.0.1", port, "key", None).run(lambda: ours, lambda: True))
    )
    client, differences = WebsocketClientPolicy("127.0.0.1", port, api_key="key"), []
    assert client.get_server_metadata()["arms"] == 2
    for case in cases(f"{name}/cases.npz"):
        images, state, prompt = observation(case)
        pictures = {ALOHA[key]: image.transpose(2, 0, 1) for key, image in images.items()}
        message = {"images": pictures, "state": state, "prompt": prompt}
        reply = client.infer(message)
        noise = np.random.default_rng(reply["autohorizon"]["noise_seed"]).standard_normal(
            case["noise"].shape, np.float32
        )
        differences.append(np.abs(reply["actions"] - stock.infer(message, noise=noise)["actions"]).max())
    assert ActionChunkBroker(client, 5).infer(message)["actions"].shape == (14,)
    print(f"{name}: openpi's client on our server, with ALOHA's transforms, differs by {max(differences):.1e}")

    nested = {f"images>{ALOHA[key]}": image for key, image in images.items()}
    old = reply["actions"][4:]
    guided, plain = (ours.infer(nested, state, prompt, seed=1, previous=rows, delay=4).actions for rows in (old, None))
    near, far = (np.abs(actions[0] - old[0]).mean() for actions in (guided, plain))
    print(f"  frozen rows are {near:.3f} off guided, and {far:.3f} unguided")

    port = in_background(lambda port: WebsocketPolicyServer(stock, "127.0.0.1", port).serve_forever())
    connection, resolution = Connection(f"ws://127.0.0.1:{port}"), Resolution()
    resolution.override("this script", image_layout="chw")
    assert connection.greeting(5) == {}
    remote = Openpi(connection, resolution)
    latency = remote.warm_up(Strategy.parse("async:steps=8"), *remote.synthetic(list(nested), 14))
    shape = f"{resolution.values['horizon']} x {remote.description.joints}"
    print(f"  our client on openpi's server: {shape} in {latency:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["OPENPI_DATA_HOME"] = cache
        Path(cache, "big_vision").mkdir()
        shutil.copy(DATA / "tokenizer.model", Path(cache, "big_vision", "paligemma_tokenizer.model"))
        shrink_openpi()
        for checkpoint in ("pi05", "pi05_lora", "pi0"):
            compare(checkpoint)
    os._exit(0)  # the servers run for ever

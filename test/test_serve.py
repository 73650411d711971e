"""`autohorizon serve` in its own process, with clients of openpi's kind and of ours."""

import http.client
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import msgpack
import numpy as np
import pytest
from conftest import autohorizon
from references import DATA, cases, observation
from rig import COMMAND, patient, yam_station
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect as websocket

from autohorizon_ros.control.exchange import Request
from autohorizon_ros.control.strategies import Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.dds import isolated_environment
from autohorizon_ros.graph.policy import policy_processes
from autohorizon_ros.policy import load_policy
from autohorizon_ros.settings import BUNDLED, KEY_VARIABLE
from autohorizon_ros.settings.arguments import Arguments
from autohorizon_ros.settings.station import SIMULATED_STATION
from autohorizon_ros.station.layout import START_POSE
from autohorizon_ros.wire.client import connect
from autohorizon_ros.wire.frames import MAX_BYTES, pack, unpack

pytestmark = pytest.mark.xdist_group("serve")
PICTURE = np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8)
GOOD = {"images": dict.fromkeys(["top", "left_wrist", "right_wrist"], PICTURE), "state": START_POSE, "prompt": "go"}


@contextmanager
def serving(*arguments, **environment):
    command = [COMMAND, "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(command, env=os.environ | environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if line.startswith(("serving", "error")))
            yield re.search(r"ws://\S+", line)[0]
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


@pytest.fixture(scope="module")
def url():
    with serving() as address:
        yield address


def ask(url, frame):
    with websocket(url, max_size=None) as client:
        client.recv()
        client.send(frame)
        reply = client.recv()
        if isinstance(reply, str):
            with pytest.raises(ConnectionClosed, match="1011"):
                client.recv()
        return reply


def health(url):
    with closing(http.client.HTTPConnection(url.removeprefix("ws://"), timeout=20)) as connection:
        connection.request("GET", "/healthz")
        return connection.getresponse().status


def test_openpis_libero_client_is_understood_and_a_key_is_enforced(monkeypatch):
    images, state, prompt = observation(cases("lerobot_libero/cases.npz")[0])
    first, second = images.values()
    element = {"observation/image": first, "observation/wrist_image": second, "observation/state": state}
    with serving("--checkpoint", DATA / "lerobot_libero", "--prompt", prompt, **{KEY_VARIABLE: "sesame"}) as url:
        with websocket(url, additional_headers={"Authorization": "Api-Key sesame"}) as client:
            assert "guided" in unpack(client.recv())["autohorizon"]["description"]["sampling_modes"]
            client.send(pack(element))
            reply = unpack(client.recv())
        monkeypatch.setenv(KEY_VARIABLE, "barley")
        with pytest.raises(InputError, match=f"HTTP 401.*{KEY_VARIABLE}"):
            connect(url, None)
    block = reply["autohorizon"]
    chunk = load_policy(DATA / "lerobot_libero").infer(
        images, state, prompt, seed=block["noise_seed"], selector="attention"
    )
    np.testing.assert_allclose(reply["actions"], chunk.actions, atol=1e-5)
    assert (block["execution_steps"], block["official"], block["attention_step"]) == (chunk.horizon.steps, True, 3)


@pytest.mark.parametrize("text", ["autohorizon_custom:hold_thr=0.1", "autohorizon_rtc"])
def test_our_client_gets_what_the_model_gives_in_its_own_process(url, text):
    strategy, local = Strategy.parse(text), load_policy(BUNDLED / "plain")
    request = Request(1, 0.0, "put the red ball in the box", START_POSE, np.tile(START_POSE + 0.1, (20, 1)), 5)
    images = dict.fromkeys(local.settings.cameras, PICTURE)
    with closing(connect(url, None)) as remote:
        assert (remote.resolution.settings.rate, remote.description.state_low) == (30, local.description.state_low)
        found, expected = (source.answer(strategy, request, images, 7) for source in (remote, local))
        with pytest.raises(InputError, match="Mixture of Horizons"):
            remote.require(Strategy.parse("moh"))
    np.testing.assert_allclose(found.actions, expected.actions, atol=1e-5)
    np.testing.assert_allclose(found.attention, expected.attention, atol=1e-6)
    assert found.horizon == expected.horizon


def test_it_answers_others_while_it_compiles(url):
    options = {"strategy": "rtc:denoising_steps=37", "previous": np.tile(START_POSE, (9, 1))}
    with websocket(url) as busy:
        busy.recv()
        busy.send(pack(GOOD | {"autohorizon": options}))
        assert busy.ping().wait(20)
        assert health(url) == 200
        with pytest.raises(TimeoutError):
            busy.recv(0)
        assert unpack(busy.recv())["actions"].shape == (50, 14)


def array(**fields):
    return msgpack.packb(
        {
            "state": {b"__ndarray__": True, b"data": bytes(16), b"dtype": "<f8", b"shape": [2]}
            | {key.encode(): value for key, value in fields.items()}
        }
    )


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        ("hello", "malformed frame: it is text"),
        (b"\xc1", "malformed frame"),
        (pack(GOOD)[:-5], "malformed frame"),
        (pack([1]), "not a map"),
        (array(dtype="O"), "array of object"),
        (array(shape=[10**9]), "cannot reshape"),
        (b"\x81\xa1a" * 100 + b"\x00", "nested over 16"),
        (pack({"a": [[0] * 1000] * 101}), "over 100000 items"),
        (pack(GOOD | {"images": {"top": PICTURE}}), "no picture for left_wrist_0_rgb"),
        (pack(GOOD | {"side": PICTURE}), "unknown camera key 'side'"),
        (pack(GOOD | {"images": dict.fromkeys(GOOD["images"], PICTURE / 1)}), "between 0 and 1"),
        (pack(GOOD | {"state": "folded"}), "state is not an array of numbers"),
        (pack(GOOD | {"prompt": None}), "no `prompt`"),
        (pack(GOOD | {"prompt": "long " * 100}), "would cut off"),
        (pack(GOOD | {"autohorizon": {"delay": -1}}), "delay"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_frame_is_refused_by_name_and_the_server_lives_on(url, frame, message):
    assert message in ask(url, frame)
    assert unpack(ask(url, pack(GOOD)))["actions"].shape == (50, 14)


def test_an_oversized_frame_and_a_web_page_are_turned_away(url):
    with pytest.raises(ConnectionClosed, match=r"1009.*exceeds limit"):
        ask(url, bytes(MAX_BYTES + 1))
    with pytest.raises(InvalidStatus, match="403"):
        websocket(url, origin="https://example.com")
    assert health(url) == 200


def test_beyond_loopback_it_needs_a_key(tmp_path):
    done = autohorizon("serve", "--host", "0.0.0.0", cwd=tmp_path, **{KEY_VARIABLE: ""})
    assert (done.returncode, KEY_VARIABLE in done.stderr) == (2, True)


def test_the_demo_runs_on_it_and_probe_reads_that_bag(url, tmp_path):
    (tmp_path / "station.yaml").write_text(patient(SIMULATED_STATION.read_text()))
    options = ["--server", url, "--station", "station.yaml", "--json"]
    demo = json.loads(autohorizon("demo", *options, "--strategy", "rtc", "--episodes", "1", cwd=tmp_path).stdout)
    assert demo["executed_horizon"] > 10
    done = autohorizon("probe", *options, "--bag", demo["bag"], "latency_ms:=900", cwd=tmp_path)
    figures = json.loads(done.stdout)
    assert (figures["shape"], figures["finite"], figures["horizon"]["official"]) == ([50, 14], True, True)
    assert figures["settings"]["horizon"]["source"].startswith(url)
    verdicts = figures["strategies"]
    assert [name for name in verdicts if verdicts[name]["feasible"]] == ["autohorizon", "autohorizon_custom", "fixed"]
    assert verdicts["rtc"]["delay_steps"] == np.ceil((0.02 + 0.9 + 0.15 + 0.04) * 30)
    assert "speed_scale" in verdicts["rtc"]["reason"]


def test_a_real_robot_refuses_a_bundled_policy_behind_a_server(url, tmp_path):
    text = yam_station().replace("joint_trajectory\n", "joint_trajectory\n    interface: trajectory\n")
    (tmp_path / "station.yaml").write_text(text)
    arguments = "robot:=external", "station:=station.yaml", "prompt:=go", f"server:={url}"
    done = autohorizon("run", *arguments, cwd=tmp_path, **isolated_environment())
    assert (done.returncode, "knows only the simulation" in done.stderr) == (1, True)


def test_the_launch_starts_a_server_that_needs_only_what_openpis_environment_has(tmp_path):
    """With our own policy.yaml in the checkpoint, and without the config, since openpi is not here."""
    server, node = policy_processes(Arguments.from_words([f"checkpoint:={BUNDLED / 'moh'}", "openpi_config:=x"]), None)
    _, script, *arguments = (word for word in server.arguments if "openpi-config" not in word)
    absent = ["ruamel", "rclpy", "ruckig", "rosbags", "mcap", "mujoco", "tabulate", "ament_index_python"]
    code = f"import runpy, sys; sys.modules.update(dict.fromkeys({absent}))\n"
    code += f"runpy.run_path({script!r}, run_name='__main__')"
    with subprocess.Popen(
        [sys.executable, "-c", code, *arguments], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert (
                process.stderr.readline().strip()
                == f"serving openpi π0.5 Mixture of Horizons on {node.parameters['source']}"
            )
        finally:
            process.kill()

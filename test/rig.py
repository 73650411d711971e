"""A real robot's graph, started by `autohorizon run` in a DDS world of its own, around the stand-ins' hardware."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
from conftest import COMMAND
from mcap.reader import make_reader

from autohorizon_ros.graph.dds import isolated_environment
from autohorizon_ros.nodes.operator import operating
from autohorizon_ros.settings import CONFIG
from autohorizon_ros.station.layout import START_POSE

HERE = Path(__file__).parent
STAND_INS = HERE / "stand_ins"
PATIENCE = "max_state_age: 1\nmax_frame_age: 2\nmax_frame_skew: 1\npolicy_grace: 1\n"  # with a busy test machine
HEALTHY_CAN = (
    '[{"flags": ["NOARP", "UP", "LOWER_UP", "ECHO"], "link_type": "can", "linkinfo": '
    '{"info_kind": "can", "info_data": {"state": "ERROR-ACTIVE", "bittiming": {"bitrate": 1000000}}}}]'
)


# A driver claims its bus for the whole machine, and tests run side by side.
CAN = {side: f"{side}{os.getpid()}" for side in ("left", "right")}


def patient(station):
    return station.replace("margin: 0.05", "margin: 0.15") + PATIENCE


def yam_station():
    """The example, filled in."""
    text = (CONFIG / "yam.example.yaml").read_text().replace("CHOOSE", "[3.1, -3.4]")
    text = re.sub(r"can_(left|right)", lambda match: CAN[match[1]], text)
    return text.replace(", realsense: {serial: SERIAL}", "").replace("speed_scale: 0.25", "speed_scale: 1")


def external_station(arm="trajectory", gripper="array"):
    text = (CONFIG / "external.example.yaml").read_text().replace("speed_scale: 0.25", "speed_scale: 1")
    return text.replace("CHOOSE", arm, 1).replace("CHOOSE", gripper, 1)


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def prepare(folder, robot, station):
    """Write the files of a set-up, and return the arguments for it."""
    cameras = {"base_0_rgb": "top", "left_wrist_0_rgb": "wrist"}
    if robot == "yam":
        cameras = {"base_0_rgb": "top", "left_wrist_0_rgb": "left_wrist", "right_wrist_0_rgb": "right_wrist"}
    (folder / "station.yaml").write_text(station)
    (folder / "mood").touch()
    (folder / "policy.yaml").write_text(
        f"horizon: 50\nrate: 30\nstate_in_prompt: true\ntokenizer: {HERE}/data/tokenizer.model\ncameras: {cameras}\n"
        f"relative: {[True] * (14 if robot == 'yam' else 7)}\n"
    )
    python = script(folder / "python", f'exec {shlex.join([sys.executable, str(STAND_INS / "policy.py")])} "$@"')
    script(folder / "ip", f"echo '{HEALTHY_CAN}'")
    files = [f"checkpoint:={HERE}/data/pi05", "policy:=policy.yaml", f"policy_python:={python}"]
    return [f"robot:={robot}", "station:=station.yaml", "prompt:=sway", *files]


def gentle_policy(folder):
    """The arguments for the real policy node, on random weights whose statistics keep the arms nearly still."""
    checkpoint = Path(shutil.copytree(HERE / "data/pi05", folder / "checkpoint"))
    narrow = {"q01": (START_POSE - 0.06).tolist(), "q99": START_POSE.tolist()}
    (checkpoint / "assets/yam/norm_stats.json").write_text(
        json.dumps({"norm_stats": {"state": narrow, "actions": narrow}})
    )
    prepare(folder, "yam", yam_station())
    (folder / "absolute.yaml").write_text((folder / "policy.yaml").read_text().replace("True", "False"))
    files = [f"checkpoint:={checkpoint}", "policy:=absolute.yaml", f"policy_python:={sys.executable}"]
    return [*files, "strategy:=autohorizon_rtc"]


@contextmanager
def hardware(folder, robot):
    """Sets the environment too, for this process and those that it starts."""
    paths = {"PYTHONPATH": f"{STAND_INS}:{os.environ.get('PYTHONPATH', '')}", "PATH": f"{folder}:{os.environ['PATH']}"}
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, isolated_environment() | paths | {"RIG": str(folder)}))
        for name in ("cameras", "controllers") if robot == "external" else ("cameras",):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-P", STAND_INS / f"{name}.py"]))
            stack.callback(process.terminate)
        yield


def recorded(folder):
    """The messages of the one bag, by topic, from a reader that is not ours."""
    from mcap_ros2.decoder import DecoderFactory  # `colcon test` does without it

    (bag,) = (folder / "runs").iterdir()
    assert "autohorizon_format: '2'" in (bag / "metadata.yaml").read_text()
    found = defaultdict(list)
    with next(bag.glob("*.mcap")).open("rb") as file:
        for _, channel, _, message in make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages():
            found[channel.topic].append(message)
    return found


class Rig:
    def __init__(self, folder, process, operator):
        self.folder, self.process, self.operator = folder, process, operator
        self.until(lambda: self.state == "disarmed", 120)
        self.nodes = {re.search(r"\.nodes (\w+)", " ".join(c.cmdline()))[1]: c for c in process.children()}

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def state(self):
        return self.operator.status.state

    @property
    def cause(self):
        return self.operator.status.cause

    def until(self, condition, seconds=60):
        assert self.operator.wait(condition, seconds), f"{self.state}: {self.cause}\n{self.log}"

    def sleep(self, seconds):
        self.operator.wait(lambda: False, seconds)

    def do(self, *actions):
        for action in actions:
            if action == "arm":
                self.until(lambda: (self.state, self.cause) == ("disarmed", ""), 120)
            self.operator.do(action)

    def collect(self, kind, topic, qos=1000):
        messages = []
        self.operator.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def commands(self, side):
        """What the fake i2rt was told: times, and (count, 7) positions."""
        data = (self.folder / f"{CAN[side]}.log").read_bytes()
        table = np.frombuffer(data, count=len(data) // 64 * 8).reshape(-1, 8)
        return table[:, 0], table[:, 1:]

    @property
    def released(self):
        return bool(list(self.folder.glob("*.closed")))

    def assert_ends(self, status):
        assert self.process.wait(90) == status, self.log
        assert not psutil.wait_procs(self.nodes.values(), 0.1)[1]
        assert "Traceback" not in self.log


@contextmanager
def launched(folder, robot, station, *arguments, output=None, replay=None):
    served = any(argument.startswith("server:=") for argument in arguments)
    usual = [word for word in prepare(folder, robot, station) if not (served and word.startswith("checkpoint:="))]
    command = [COMMAND, "run", *usual, *arguments]
    if replay:
        command = [COMMAND, "replay", replay, "mode:=motion", *usual[:2]]
    with hardware(folder, robot), (folder / "log").open("w") as log, operating("") as operator:
        process = psutil.Popen(command, cwd=folder, stdout=output or log, stderr=subprocess.STDOUT)
        try:
            yield Rig(folder, process, operator)
        finally:
            with suppress(psutil.NoSuchProcess):
                for leftover in (*process.children(), process):
                    leftover.kill()

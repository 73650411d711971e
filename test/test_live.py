"""The whole graph, in real processes over DDS. What happened is read from the bag, with an independent reader."""

import json
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest
from conftest import autohorizon
from rig import COMMAND, patient, recorded

from autohorizon_ros.horizon import soft_pointer
from autohorizon_ros.policy import load_policy
from autohorizon_ros.settings import BUNDLED
from autohorizon_ros.settings.station import SIMULATED_STATION
from autohorizon_ros.stamps import seconds_of

SEED = 500_000
PROMPT = "no: \"$(x)\" # 'π' 🔴\x7f\u2028 \\n"


@pytest.fixture
def folder(tmp_path):
    """With a station that puts up with a busy test machine."""
    (tmp_path / "station.yaml").write_text(patient(SIMULATED_STATION.read_text()).replace("grace: 1", "grace: 5"))
    return tmp_path


class Run:
    def __init__(self, process, log):
        self.process, self._log = process, log
        self.nodes = {child.cmdline()[4]: child for child in process.children()}

    @property
    def log(self):
        return self._log.read_text()

    def assert_ends(self, status):
        assert self.process.wait(60) == status, self.log
        assert not psutil.wait_procs(self.nodes.values(), 0.1)[1]
        assert "Traceback" not in self.log


@contextmanager
def running(folder, *arguments):
    """`autohorizon run`, from when its first episode should be under way."""
    log = folder / "log"
    with log.open("w") as output:
        command = [COMMAND, "run", "station:=station.yaml", f"seed:={SEED}", *arguments]
        process = psutil.Popen(command, cwd=folder, stdout=output, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + 120
        while "started" not in log.read_text():
            assert process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        time.sleep(1.2)
        yield Run(process, log)
    finally:
        with suppress(psutil.NoSuchProcess):
            for leftover in (*process.children(), process):
                leftover.kill()


def test_the_demo_puts_the_ball_in_the_box_with_faithful_autohorizon(folder):
    done = autohorizon("demo", "--seed", SEED, "--station", "station.yaml", "--json", cwd=folder)
    assert done.returncode == 0, done.stderr
    figures, bag = json.loads(done.stdout), recorded(folder)
    assert figures["episodes"] == 3
    assert figures["successes"] == sum(result.success for result in bag["/episode_result"]) >= 1
    assert 0 < figures["hold_fraction"] < 1
    assert figures["bag"] in done.stderr
    assert f"report: {figures['bag']}/report.html" in done.stderr
    assert "stops and waits" in (folder / figures["report"]).read_text()
    assert "rejected" not in done.stderr

    chunks = {chunk.request_id: chunk for chunk in bag["/action_chunk"]}
    observations = {observation.request.id: observation for observation in bag["/observation"]}
    policy = load_policy(BUNDLED / "plain")
    plans = {plan.request_id: plan for plan in bag["/motion_plan"] if plan.rows}.values()
    assert len(plans) >= 6
    for plan in plans:
        chunk, observation = chunks[plan.request_id], observations[plan.request_id]
        horizon, request = chunk.horizon, observation.request
        assert (chunk.rows, chunk.joints, horizon.official, horizon.attention_step) == (50, 14, True, 3)
        assert horizon.execution_steps == soft_pointer(np.reshape(chunk.attention, (50, 50))).steps
        assert plan.rows == chunk.actions[: 14 * horizon.execution_steps]
        assert min(seconds_of(image.header.stamp) for image in observation.images) >= seconds_of(request.stamp) - 0.05
        pictures = [np.frombuffer(image.data, np.uint8).reshape(64, 64, 3) for image in observation.images]
        images = dict(zip(observation.camera_keys, pictures, strict=True))
        again = policy.infer(images, request.state, request.prompt, seed=chunk.noise_seed)
        np.testing.assert_allclose(again.actions.ravel(), chunk.actions, atol=1e-5)
        if following := observations.get(plan.request_id + 1):
            replaced = any(
                not p.rows and seconds_of(request.stamp) < seconds_of(p.start) < seconds_of(following.request.stamp)
                for p in bag["/motion_plan"]
            )
            assert replaced or seconds_of(following.request.stamp) >= seconds_of(plan.start) + plan.period * (
                len(plan.clock) - 1
            )


def test_ctrl_c_brakes_and_leaves_a_whole_bag_and_no_process(folder):
    with running(folder, "namespace:=lab/one", "strategy:=rtc", "latency_ms:=150", f"prompt:={PROMPT}") as run:
        time.sleep(2)
        for _ in range(2):
            run.process.send_signal(signal.SIGINT)
        run.assert_ends(130)
    bag = recorded(folder)
    assert all(topic.startswith("/lab/one/") for topic in bag)
    assert not bag["/lab/one/motion_plan"][-1].rows, "the braking was recorded"
    requests = bag["/lab/one/chunk_request"]
    assert requests[0].prompt == PROMPT
    assert any(len(request.previous) > 14 * request.delay >= 14 * 9 for request in requests)
    assert seconds_of(bag["/lab/one/motion_plan"][0].start) - seconds_of(requests[0].stamp) >= 0.15


def test_a_killed_executor_leaves_the_arms_at_the_end_of_its_last_message(folder):
    with running(folder, "strategy:=fixed:steps=50") as run:
        run.nodes["executor"].kill()
        run.assert_ends(1)
    assert "the executor node was killed by SIGKILL" in run.log
    bag = recorded(folder)
    ends = [bag[f"/{arm}_arm_controller/joint_trajectory"][-1].points[-1] for arm in ("left", "right")]
    assert not any(any(end.velocities) for end in ends)
    measured = np.reshape(bag["/joint_states"][-1].position, (2, 7))
    np.testing.assert_allclose(measured[:, :6], [end.positions[:6] for end in ends], atol=0.2)


def test_frozen_sensors_are_a_fault_that_costs_one_episode(folder):
    with running(folder, "episodes:=2") as run:
        run.nodes["simulator"].suspend()
        time.sleep(1.6)
        run.nodes["simulator"].resume()
        run.assert_ends(0)
    first, second = recorded(folder)["/episode_result"]
    assert "the joint state of left_joint1 is stale" in first.fault
    assert (first.success, second.fault) == (False, "")


def test_the_nodes_do_not_outlive_a_killed_launcher(folder):
    with running(folder) as run:
        run.process.kill()
        deadline = time.monotonic() + 20
        while any(node.is_running() and node.status() != psutil.STATUS_ZOMBIE for node in run.nodes.values()):
            assert time.monotonic() < deadline
            time.sleep(0.1)
    assert recorded(folder)["/joint_states"]


@pytest.mark.parametrize(
    ("arguments", "environment", "message"),
    [
        ([], {"MUJOCO_GL": "glfw", "DISPLAY": "", "WAYLAND_DISPLAY": ""}, "need OpenGL"),
        ([], {"__EGL_VENDOR_LIBRARY_FILENAMES": "none.json"}, "apt-get install libegl1"),
        (["viewer:=true"], {"DISPLAY": "", "WAYLAND_DISPLAY": ""}, "cannot open a window"),
        (["strategy:=rtc", "latency_ms:=900"], {}, "speed_scale"),
        (["prompt:=" + "long " * 100], {}, "shorten it"),
        (["out:=station.yaml"], {}, "station.yaml"),
    ],
    ids=["no display", "no EGL driver", "no window", "too slow", "long prompt", "no folder"],
)
def test_a_node_that_cannot_work_ends_the_run_with_one_message(folder, arguments, environment, message):
    done = autohorizon("run", "station:=station.yaml", *arguments, cwd=folder, timeout=90, **environment)
    assert done.returncode == 1
    (error,) = [line for line in done.stderr.splitlines() if line.startswith("error: ")]
    assert message in error
    assert "Traceback" not in done.stderr

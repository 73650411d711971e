"""Among other nodes: the action, parameters, the display, namespaces, simulated time, and a policy launched apart."""

import math
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from unittest.mock import patch

import numpy as np
import psutil
import pytest
import rclpy
from action_msgs.msg import GoalStatus
from conftest import COMMAND
from rcl_interfaces.srv import DescribeParameters, ListParameters
from rclpy.action import ActionClient
from rclpy.signals import SignalHandlerOptions
from rig import HERE, patient
from sensor_msgs.msg import Image
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

from autohorizon_ros import msg, topics
from autohorizon_ros.action import RunTask
from autohorizon_ros.analysis.run import Run
from autohorizon_ros.errors import InputError
from autohorizon_ros.graph.dds import isolated_environment
from autohorizon_ros.graph.description import describe
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED
from autohorizon_ros.nodes.operator import Operator, operating
from autohorizon_ros.settings.arguments import Arguments
from autohorizon_ros.settings.station import SIMULATED_STATION

pytestmark = pytest.mark.xdist_group("stack")
STATION = patient(SIMULATED_STATION.read_text()).replace("grace: 1", "grace: 2")
SMALL = "resolution:=96x72"  # two simulations must fit the machine


@contextmanager
def started(folder, name, *words):
    with (folder / f"{name}.log").open("w") as log:
        process = psutil.Popen([COMMAND, "run", *words], cwd=folder, stdout=log, stderr=subprocess.STDOUT)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for leftover in (*process.children(), process):
                leftover.kill()


class Client:
    def __init__(self, operator):
        self.operator, self.node, self.feedback = operator, operator.node, []
        self._tasks = ActionClient(self.node, RunTask, topics.TASK)

    def until(self, condition):
        assert self.operator.wait(condition, 180), self.operator.status

    def result(self, future):
        self.until(future.done)
        return future.result()

    def collect(self, kind, topic, qos=100):
        self.node.create_subscription(kind, topic, (messages := []).append, qos)
        return messages

    def ready(self):
        self.until(lambda: self.operator.status.state == "idle" and self._tasks.server_is_ready())

    def send(self, **goal):
        self.feedback.clear()
        return self.result(
            self._tasks.send_goal_async(RunTask.Goal(**goal), lambda m: self.feedback.append(m.feedback))
        )

    def moving(self, **goal):
        self.ready()
        handle = self.send(**goal)
        self.until(lambda: any(feedback.latency for feedback in self.feedback))
        return handle

    def run(self, **goal):
        self.ready()
        return self.result(self.send(**goal).get_result_async())


def test_with_simulated_time_all_follow_the_simulators_clock(tmp_path):
    """It comes before the lab, whose idle simulators would starve its policy, and leaves it compiled programs."""
    (tmp_path / "station.yaml").write_text(STATION)
    with started(
        tmp_path, "run", "station:=station.yaml", "use_sim_time:=true", "episodes:=1", "strategy:=rtc"
    ) as process:
        assert process.wait(240) == 0, (tmp_path / "run.log").read_text()
    run = Run(next((tmp_path / "runs").iterdir()))
    assert 0 < run.start < run.plans[0].start < run.end < 1000
    assert (run.episodes[0].fault, max(np.ptp(signal.values) for signal in run.measured.values()) > 0.5) == ("", True)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Station a is one launch. Station b has its policy in another, which was given another strategy."""
    folder = tmp_path_factory.mktemp("lab")
    (folder / "station.yaml").write_text(STATION)
    common = ["station:=station.yaml", "referee:=false", SMALL]
    with patch.dict(os.environ, isolated_environment()), ExitStack() as stack:
        words = {
            "a": [*common, "namespace:=a", "isolate:=false", "display:=true", "out:=a"],
            "b": [*common, "namespace:=b", "part:=robot", "strategy:=async", "out:=b"],
            "policy": ["namespace:=b", "part:=policy"],
        }
        processes = {name: stack.enter_context(started(folder, name, *own)) for name, own in words.items()}
        a = Client(stack.enter_context(operating("a")))
        yield a, Client(Operator("b", lambda: True)), processes, folder


def test_two_stations_run_their_own_tasks_at_once(lab):
    a, b, *_ = lab
    requests = [client.collect(msg.ChunkRequest, topics.REQUEST) for client in (a, b)]
    still, moved = (client.collect(msg.MotionPlan, topics.PLAN) for client in (b, a))
    b.ready()
    first = a.moving(prompt="take the red ball out of the box")
    a.until(lambda: moved)
    b.operator.wait(lambda: False, 0.3)
    assert (still, b.operator.status.state) == ([], "idle")
    done = b.run(time_limit=1.5)
    assert (done.status, done.result.outcome) == (GoalStatus.STATUS_SUCCEEDED, "time_limit")
    assert not a.send().accepted, "one task at a time"
    assert a.operator.status.state == "running"

    first.cancel_goal_async()
    done = a.result(first.get_result_async())
    assert (done.status, done.result.outcome) == (GoalStatus.STATUS_CANCELED, "cancelled")
    a.until(lambda: not moved[-1].rows)
    metrics = dict(zip(done.result.metric_names, done.result.metric_values, strict=True))
    assert (0 < metrics["hold_fraction"] < 1, "success_rate" in metrics) == (True, False)
    asked = [{(request.strategy, request.prompt) for request in own} for own in requests]
    assert asked == [{("autohorizon", "take the red ball out of the box")}, {("async", "put the red ball in the box")}]


def test_the_strategy_changes_between_tasks_and_a_bad_goal_costs_nothing(lab):
    a = lab[0]
    for goal, message in (
        ({"strategy": "best"}, "unknown strategy 'best'"),
        ({"strategy": "fixed:steps=51"}, "chunks have 50 rows"),
        ({"checkpoint": "/etc"}, "unknown checkpoint"),
        ({"time_limit": math.nan}, "time_limit"),
        ({"prompt": " "}, "the prompt is empty"),
    ):
        a.until(lambda: a.operator.status.state in ("idle", "waiting"))
        done = a.result(a.send(**goal).get_result_async())
        assert (done.status, done.result.outcome) == (GoalStatus.STATUS_ABORTED, "refused")
        assert message in done.result.message
    chunks = a.collect(msg.ActionChunk, topics.CHUNK)
    assert a.result(a.send(strategy="moh", time_limit=1.0).get_result_async()).result.outcome == "time_limit"
    assert chunks[-1].horizon.method == "consensus"
    assert a.feedback[-1].execution_steps in {chunk.horizon.execution_steps for chunk in chunks}


def test_the_example_client_runs_a_task_while_the_display_shows_it(lab):
    a = lab[0]
    a.ready()
    paths, pictures = a.collect(MarkerArray, topics.PATHS), a.collect(Image, topics.ATTENTION)
    descriptions = a.collect(String, topics.DESCRIPTION, LATCHED)
    a.until(lambda: descriptions)
    example = [sys.executable, HERE.parent / "examples/run_task.py", "put the red ball in the box"]
    with subprocess.Popen(
        [*example, "autohorizon_custom:stitching=paper", "0", "--ros-args", "-r", "__ns:=/a"], stdout=subprocess.PIPE
    ) as client:
        chunks = a.collect(msg.ActionChunk, topics.CHUNK)
        a.until(lambda: paths and pictures and chunks)
        client.send_signal(signal.SIGINT)
        assert client.communicate(timeout=60)[0].decode().splitlines()[-1].startswith("cancelled")
    trusted, rest = paths[0].markers[:2]
    assert (trusted.ns, len(trusted.points) + len(rest.points), trusted.points[-1]) == ("trusted", 51, rest.points[0])
    assert len(trusted.points) < 50
    assert 0 < trusted.points[0].x < 0.8
    assert (pictures[0].width, pictures[0].encoding, "<robot" in descriptions[0].data) == (400, "rgb8", True)


@pytest.mark.parametrize("node", ["executor", "policy", "simulator", "recorder", "tasks"])
def test_every_parameter_is_described_and_every_number_has_a_range(lab, node):
    a = lab[0]

    def call(kind, service, **request):
        a.until((client := a.node.create_client(kind, f"{node}/{service}")).service_is_ready)
        return a.result(client.call_async(kind.Request(**request)))

    names = set(call(ListParameters, "list_parameters").result.names) - {
        "use_sim_time",
        "start_type_description_service",
    }
    assert names
    for parameter in call(DescribeParameters, "describe_parameters", names=list(names)).descriptors:
        assert parameter.description
        assert (parameter.type in (2, 3)) == bool(parameter.integer_range or parameter.floating_point_range)


def test_a_shared_simulation_stops_for_a_controller_that_is_not_its_own(lab):
    a = lab[0]
    handle, topic = a.moving(), "right_arm_controller/joint_trajectory"
    for number in range(8):  # as `ros2 topic echo` comes and goes, known by its subscription before its name
        rclpy.init(context=(context := rclpy.Context()), signal_handler_options=SignalHandlerOptions.NO)
        onlooker = rclpy.create_node(f"_ros2cli_{number}", namespace="a", context=context)
        onlooker.create_subscription(JointTrajectory, topic, lambda _: None, 1)
        a.operator.wait(lambda: False, 0.2)
        onlooker.destroy_node()
        context.shutdown()
    assert a.operator.status.state != "fault", a.operator.status.cause
    stranger = a.node.create_subscription(JointTrajectory, topic, lambda _: None, 1)
    done = a.result(handle.get_result_async())
    a.node.destroy_subscription(stranger)
    assert (done.status, done.result.outcome) == (GoalStatus.STATUS_ABORTED, "fault")
    assert f"{a.node.get_name()} listens on /a/{topic}, and may be a real arm" in done.result.message


def test_a_policy_that_falls_silent_ends_the_run_and_its_late_reply_never_runs(lab):
    _, b, processes, folder = lab
    (policy,), handle = processes["policy"].children(), b.moving()
    policy.suspend()
    result = b.result(handle.get_result_async()).result
    chunks = b.collect(msg.ActionChunk, topics.CHUNK, CONVERSATION)
    policy.resume()
    b.until(lambda: chunks and chunks[-1].stamp.sec >= result.end.sec)
    b.operator.wait(lambda: False, 0.5)
    assert (result.outcome, b.operator.status.state) == ("fault", "fault")
    assert "the link to the policy is cut" in result.message
    processes["b"].send_signal(signal.SIGINT)
    assert processes["b"].wait(60) == 130
    run = Run(next((folder / "b").iterdir()))
    assert not len(run.plans[-1].rows)
    assert all(topic.startswith("/b/") for topic in run.bag.types)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["isolate:=false"], "needs a namespace"),
        (["part:=robot"], "needs a namespace"),
        (["isolate:=false", "namespace:=a", "use_sim_time:=true"], "may not publish /clock"),
        (["part:=robot", "namespace:=a", "latency_ms:=5"], "latency_ms has no effect on the robot alone"),
        (["part:=policy", "robot:=yam"], "robot has no effect on the policy alone"),
        (["part:=cameras"], "no camera in"),
        (["rviz:=true"], "ros-jazzy-robot-state-publisher"),
    ],
)
def test_what_does_not_fit_is_refused(words, message):
    with pytest.raises(InputError, match=message):
        describe(Arguments.from_words(words))

import numpy as np
import pytest

from autohorizon_ros.station.graphics import mujoco
from autohorizon_ros.station.layout import JOINTS, START_POSE
from autohorizon_ros.station.simulation import Simulation
from autohorizon_ros.station.tasks import TASKS, Judge
from autohorizon_ros.training import demonstrations
from autohorizon_ros.training.kinematics import joints_of, pose_of

TABLE, ABOVE_TABLE = np.array([0.3, 0.3, 0.025]), np.array([0.3, 0.3, 0.12])
BOX, ABOVE_BOX = np.array([0.36, 0, 0.025]), np.array([0.36, 0, 0.12])
HELD, FREE, TOUCHED = (True, True), (False, False), (False, True)


@pytest.fixture(scope="module")
def simulation():
    simulation = Simulation()
    yield simulation
    simulation.close()


@pytest.mark.parametrize(
    ("task", "story", "success"),
    [
        ("ball_in", [(TABLE, HELD), (ABOVE_TABLE, HELD), (ABOVE_BOX, HELD), (ABOVE_BOX, FREE), (BOX, FREE)], True),
        ("ball_out", [(ABOVE_BOX, HELD), (ABOVE_TABLE, HELD), (TABLE, HELD), (TABLE, FREE)], True),
        ("ball_in", [(TABLE, TOUCHED), (ABOVE_BOX, FREE), (BOX, FREE)], False),
        ("ball_in", [(ABOVE_TABLE, HELD), (ABOVE_BOX, FREE), (BOX, FREE)], False),
        ("ball_in", [(TABLE, HELD), (BOX, HELD), (BOX, FREE)], False),
        ("ball_in", [(ABOVE_BOX, HELD), (BOX, HELD)], False),
        ("ball_in", [(ABOVE_BOX, HELD), (TABLE, FREE), (BOX, FREE)], False),
        ("ball_out", [(ABOVE_BOX, HELD), (BOX, FREE)], False),
    ],
    ids=["in", "out", "knocked", "thrown", "never lifted", "never released", "bounced out and back", "put back"],
)
def test_the_judge(task, story, success):
    judge = Judge(TASKS[task])
    for ball, contact in story:
        judge.watch(0.5, ball, 0.0, *contact)
    assert judge.success is success


def test_the_ball_starts_on_either_side_by_seed():
    sides = [TASKS["ball_in"].start(seed).position[1] for seed in range(40)]
    assert len(set(sides)) == 40
    assert 10 < np.sum(np.array(sides) > 0) < 30
    assert TASKS["ball_in"].start(3).position[1] == sides[3]


@pytest.mark.parametrize(("seed", "speed"), [(0, 0.02), (1, 0.04), (2, 0.06)])
def test_the_moving_ball_keeps_its_speed_and_stays_in_reach(simulation, seed, speed):
    simulation.reset(TASKS["moving_ball"], seed)
    path = []
    for _ in range(600):
        simulation.step(START_POSE)
        path.append(simulation.ball[:2])
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).sum() / 6 == pytest.approx(speed, rel=0.15)
    assert np.ptp(path, axis=0).max() < 0.11


def test_the_teachers_kinematics_are_the_models(simulation):
    simulation.reset(TASKS["ball_in"], 0)
    joints = np.array([[0.3, 1.6, 1.1, -0.7, 0, 0.4, 0.02], [-0.5, 1.2, 1.4, -1.0, 0, -0.2, 0.03]])
    for name, value in zip(JOINTS, joints.ravel(), strict=True):
        simulation.data.joint(name).qpos = value
    mujoco.mj_kinematics(simulation.model, simulation.data)
    sites = [simulation.data.site(f"{arm}_grasp").xpos for arm in ("left", "right")]
    np.testing.assert_allclose(pose_of(joints)[:, :3], sites, atol=1e-6)
    np.testing.assert_allclose(joints_of(pose_of(joints)), joints, atol=1e-9)


@pytest.mark.parametrize("index", range(3), ids=list(TASKS))
def test_the_teacher_does_each_task_by_contact_alone(index):
    examples = demonstrations.demonstrate(index, 64)
    assert demonstrations._simulation().judge.success
    assert examples[0].images.shape == (3, 64, 64, 3)
    top = examples[0].images[0].astype(int)
    assert (top[..., 0] - top[..., 1]).max() > 60, "the top camera sees the red ball"

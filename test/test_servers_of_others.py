"""`server:=` with stand-ins for openpi's and XPolicyLab's servers."""

import signal
import sys
from contextlib import closing

import numpy as np
import pytest
from conftest import autohorizon
from rig import launched, patient, yam_station
from stand_ins.servers import Stock, XPolicyLab, rows_from

from autohorizon_ros.control.exchange import Request
from autohorizon_ros.control.strategies import STRATEGIES, Strategy
from autohorizon_ros.errors import InputError
from autohorizon_ros.horizon import prefix_weights
from autohorizon_ros.station.layout import START_POSE
from autohorizon_ros.wire import client, remote

ALOHA = "rate: 30\nimage_layout: chw\ncameras: {images: {cam_high: top, cam_left_wrist: left_wrist}}\n"


@pytest.fixture
def connect(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "GREETING_SECONDS", 0.5)

    def connected(url, settings=ALOHA):
        (tmp_path / "policy.yaml").write_text(settings)
        return closing(client.connect(url, tmp_path / "policy.yaml"))

    return connected


def warm(source, text):
    request, images = source.synthetic(list(source.resolution.settings.cameras), 14)
    source.warm_up(Strategy.parse(text), request, images)
    return images


def served(source):
    def accepts(name):
        try:
            source.require(Strategy.parse(name))
        except InputError:
            return False
        return True

    return set(filter(accepts, STRATEGIES))


def test_a_stock_server_gets_its_own_keys_and_serves_only_plain_strategies(connect):
    with (server := Stock()).listening() as url, connect(url) as source:
        assert served(source) == {"fixed", "async", "ensemble"}
        warm(source, "async")
        assert (source.resolution.settings.horizon, source.description.joints) == (50, 14)
        assert server.requests[0].keys() == {"images", "state", "prompt"}
        assert server.requests[0]["images"]["cam_left_wrist"].shape == (3, 480, 640)


@pytest.mark.parametrize(
    ("settings", "message"),
    [(ALOHA.replace("chw", "hwc"), "KeyError: 'images'.*`image_layout`"), (ALOHA + "horizon: 16", "16 in .*but 50")],
)
def test_a_policy_file_that_does_not_suit_the_server_is_refused(connect, settings, message):
    with Stock().listening() as url, connect(url, settings) as source, pytest.raises(InputError, match=message):
        warm(source, "fixed:steps=5")


def test_a_silent_server_times_out_and_its_late_reply_can_reach_no_one(connect, monkeypatch):
    monkeypatch.setattr(remote, "LEAST_PATIENCE", 0.3)
    with (server := Stock()).listening() as url, connect(url) as source:
        warm(source, "fixed")
        server.blocked = True
        with pytest.raises(ConnectionError, match="did not answer"):
            source.answer(Strategy.parse("fixed"), *source.synthetic(list(source.resolution.values["cameras"]), 14), 0)
        with pytest.raises(ConnectionError, match="closed"):
            source.require_connection()


XPOLICYLAB = "rate: 30\ncameras: {cam_head: top}\n"


def test_xpolicylab_is_asked_in_its_own_modes(connect):
    old = rows_from(START_POSE)[:20].astype(float)
    request = Request(1, 0.0, "go", START_POSE, old, 4)
    with (server := XPolicyLab()).listening() as url, connect(url, XPOLICYLAB) as source:
        assert served(source) == {"fixed", "async", "ensemble", "autohorizon", "rtc", "paint"}
        images = warm(source, "rtc")
        chunks = [source.answer(Strategy.parse(name), request, images, 0) for name in ("autohorizon", "rtc", "paint")]
    assert [frame["message_type"] for frame in server.requests[:3]] == ["hello", "reset", "infer"]
    np.testing.assert_allclose(chunks[0].actions, rows_from(START_POSE), atol=1e-6)
    assert (chunks[0].horizon.steps, chunks[0].horizon.official, chunks[0].horizon.method) == (12, True, "soft_pointer")
    selecting, guided, painted = (frame["payload"]["sampling"] for frame in server.requests[-3:])
    assert selecting == {"mode": "autohorizon"}
    assert guided["action_condition"].shape == (50, 14)
    np.testing.assert_array_equal(guided["action_condition"][:20], old)
    np.testing.assert_allclose(guided["condition_weights"], prefix_weights(4, 20, 50), atol=1e-7)
    np.testing.assert_array_equal(painted["action_prefix"], old[:4])


@pytest.mark.parametrize("block", [{"hold_threshold": 0.2}, {"upstream_commit": "1234567"}, {"attention_step": 5}])
def test_xpolicylabs_horizon_is_official_only_with_the_authors_constants(connect, block):
    with XPolicyLab(["default", "autohorizon"], **block).listening() as url, connect(url, XPOLICYLAB) as source:
        assert "rtc" not in served(source)
        assert not source.answer(Strategy.parse("autohorizon"), *source.synthetic(["cam_head"], 14), 0).horizon.official


def test_a_strategy_that_the_server_cannot_serve_ends_the_launch(tmp_path):
    (tmp_path / "policy.yaml").write_text(ALOHA)
    with Stock().listening() as url:
        done = autohorizon("run", f"server:={url}", "policy:=policy.yaml", cwd=tmp_path)
    assert done.returncode == 1
    assert "needs attention sampling, but the stock openpi server" in done.stderr


def test_when_the_server_blocks_or_restarts_the_arms_hold_and_we_reconnect(tmp_path):
    (tmp_path / "aloha.yaml").write_text(ALOHA)
    server = Stock()
    with server.listening() as url:
        pass  # the launch comes first, and waits for it
    arguments = [f"server:={url}", "policy:=aloha.yaml", f"policy_python:={sys.executable}", "strategy:=async"]
    with launched(tmp_path, "yam", patient(yam_station()), *arguments) as rig:

        def assert_holds_until_told(times_ready):
            held = rig.commands("left")[1][-1]
            rig.until(lambda: rig.log.count("ready: stock openpi server") == times_ready)
            rig.sleep(1)
            assert rig.state == "fault"
            np.testing.assert_array_equal(rig.commands("left")[1][-1], held)
            rig.do("reset", "arm", "start")
            rig.until(lambda: rig.commands("left")[1][-1, 0] > held[0] + 0.05)

        rig.until(lambda: "trying again" in rig.log)
        with server.listening(server.port):
            rig.do("arm", "start")
            server.blocked = True
            rig.until(lambda: rig.state == "fault")
            assert "the policy is late" in rig.cause
            rig.sleep(1)
            server.blocked = False
            assert_holds_until_told(2)
        rig.until(lambda: rig.state == "fault")
        rig.sleep(1)
        with server.listening(server.port):
            assert_holds_until_told(3)
            rig.process.send_signal(signal.SIGINT)
            rig.assert_ends(130)

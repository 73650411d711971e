"""The report, in headless Chromium."""

import json
import shutil

import numpy as np
import pytest
from bags import changed, format_1_bag, messages_of, write
from playwright.sync_api import expect, sync_playwright

from autohorizon_ros.analysis.bag_types import message_types
from autohorizon_ros.analysis.metrics import result_of
from autohorizon_ros.analysis.run import Run
from autohorizon_ros.errors import InputError
from autohorizon_ros.policy.source import Description
from autohorizon_ros.report.page import write_report
from autohorizon_ros.station.layout import START_POSE
from autohorizon_ros.wire.extension import Greeting

pytestmark = pytest.mark.xdist_group("report")
HTML = '</script><img src=x onerror="window.hacked=1"><a href="x">&amp; {{ 7 * 7 }}</a>'


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    assert chromium, "these tests need Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser):
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text) if message.type == "error" else None)
    page.on("request", lambda request: None if request.url.startswith(("file:", "data:")) else trouble.append(request))

    def show(report):
        page.goto(f"file://{report['report']}")
        page.wait_for_selector("[data-drawn]")
        return page

    yield show
    page.close()
    assert not trouble


@pytest.fixture
def bag(tmp_path):
    return format_1_bag(tmp_path)


def test_the_page_shows_what_the_bag_has_for_any_chunk_and_joint(bag, opened):
    page, run = opened(write_report([bag])), Run(bag)
    assert page.locator("#metrics td").all_inner_texts()[:2] == ["autohorizon_rtc", "1"]
    first_frames = page.locator(".frames").get_attribute("src")
    page.fill(".chunk", "4")
    page.select_option(".joint", "left_joint3")
    exchange = run.exchanges[3]
    assert f"frozen rows\t{exchange.request.delay}" in page.inner_text(".facts")
    assert page.locator(".frames").get_attribute("src") != first_frames
    expect(page.locator(".frames")).to_have_js_property("naturalWidth", 3 * 64, timeout=30_000)
    horizon = exchange.chunk.horizon
    pointers = [f"forward: {horizon.forward_horizon}", f"backward: {horizon.backward_horizon}"]
    assert page.locator(".horizon .legendtext").all_text_contents() == pointers
    drawn = page.evaluate("document.querySelector('.timeline')._fullData.slice(-4).map((t) => Array.from(t.y))")
    raw, limited, measured, chunk = (np.array(values, float) for values in drawn)
    np.testing.assert_allclose(chunk, exchange.actions[:, 2], atol=1e-6)
    assert np.nanmax(measured) == pytest.approx(run.measured["left_joint3"].values.max(), abs=0.01)
    assert 0 < np.nanmax(np.abs(raw - limited)) < 0.2 < np.nanmax(limited) - np.nanmin(limited)

    page.locator(".timeline").scroll_into_view_if_needed()
    for number, below in ((2, 0), (5, 135)):  # on a chunk's marker, and on an empty spot beneath one
        marker = page.locator(".timeline .point").nth(number - 1).bounding_box()
        page.mouse.move(marker["x"] + marker["width"] / 2, marker["y"] + marker["height"] / 2 + below)
        page.wait_for_timeout(600)  # or two clicks would be a double click
        page.mouse.down()
        page.mouse.up()
        expect(page.locator(".chunk")).to_have_value(str(number), timeout=30_000)


def test_a_prompt_a_fault_and_a_name_that_contain_html_stay_text(bag, tmp_path, opened):
    def poison(topic, message):
        if topic == "/chunk_request":
            message.prompt = message.strategy = HTML
        elif topic == "/executor/status" and message.state == "stopping":
            message.state, message.cause = "fault", HTML

    page = opened(write_report([changed(bag, tmp_path / "<b>bag", poison), bag], tmp_path / "page.html"))
    assert f"prompt\t{HTML}" in page.locator(".facts").first.inner_text()
    assert f"s: {HTML}." in page.locator(".diagnosis").first.inner_text()
    assert page.locator("#side-by-side .ytick").first.text_content() == f"{HTML} (<b>bag)"
    assert not page.locator("b, img[src=x], a[href=x]").count()
    assert page.evaluate("window.hacked") is None


def test_bags_and_an_evaluation_stand_side_by_side_against_a_reference(bag, tmp_path, opened):
    run = Run(bag)
    late = run.episodes[0].start + 3

    def astray(topic, message):
        if topic == "/joint_states" and message.header.stamp.sec + message.header.stamp.nanosec / 1e9 > late:
            message.position = message.position + 0.8 * (np.arange(14) == 11)

    result = {"task": "ball_out", "strategy": "moh", "latency_ms": 50} | result_of([run.tally(run.episodes[0])])
    (tmp_path / "results.json").write_text(json.dumps({"results": [result]}))
    paths = [bag, changed(bag, tmp_path / "astray", astray), tmp_path / "results.json"]
    report = write_report(paths, tmp_path / "page.html", reference=bag)
    same, other = (" ".join(entry["diagnosis"]) for entry in report["runs"])
    assert "stayed within" in same
    assert "off its command" not in same
    assert "right_joint5 was 0.8" in other
    assert any(f"path at {late - run.start + d:.1f} s, on right_joint5" in other for d in (0, 0.1))
    page = opened(report)
    assert page.locator("#metrics td:first-child").all_inner_texts()[1:] == [
        "autohorizon_rtc (astray)",
        "ball_out: moh at 50 ms",
    ]
    page.get_by_role("heading", name="astray", level=2).click()
    page.locator("[data-drawn] .reference .js-line").nth(1).wait_for(state="attached")


def test_states_and_actions_far_outside_the_statistics_are_named(bag, tmp_path):
    wide = {"state_low": (START_POSE - 9).tolist(), "state_high": (START_POSE + 9).tolist()}
    wide |= {"action_low": [-9.0] * 14, "action_high": [9.0] * 14}
    wide["state_high"][1], wide["state_low"][1], wide["action_low"][6], wide["action_high"][6] = 0.6, 0.5, 0.9, 1.0
    description = Description(name="mine", kind="π0.5", sampling_modes=[], **wide)
    text = Greeting(description=description, settings={"relative": [False] * 14}, sources={}).model_dump_json()
    greeting = "/policy_configuration", 1.0, message_types().types["std_msgs/msg/String"](text)
    (report,) = write_report([write(tmp_path / "known", [greeting, *messages_of(bag)])])["runs"]
    strange = [finding.partition(" was")[0] for finding in report["diagnosis"] if "statistics" in finding]
    assert sorted(strange) == ["The action of left_gripper", "The state of left_joint2"]


@pytest.mark.parametrize("topic", ["joint_states", "observation", "action_chunk", "motion_plan", "chunk_request"])
def test_a_missing_topic_is_named_and_the_rest_is_shown(bag, tmp_path, opened, topic):
    page = opened(write_report([changed(bag, tmp_path / "less", lambda name, _: name != f"/{topic}")]))
    assert ("never asked" if topic == "chunk_request" else f"no message on {topic}") in page.inner_text(".diagnosis")


def test_only_an_earlier_report_is_overwritten(bag):
    for _ in range(2):
        assert write_report([bag])["report"] == str(bag / "report.html")
    with pytest.raises(InputError, match="not overwritten"):
        write_report([bag], bag / "metadata.yaml")

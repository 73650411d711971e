"""A trial, through a real terminal."""

import json
import os
import pty
import select
import signal
import subprocess
import termios
import time
from contextlib import contextmanager

import pytest
from conftest import COMMAND, autohorizon
from rig import patient

from autohorizon_ros.analysis.inference import infer_again
from autohorizon_ros.analysis.run import Run
from autohorizon_ros.errors import InputError
from autohorizon_ros.settings import BUNDLED
from autohorizon_ros.settings.replay import ReplayArguments
from autohorizon_ros.settings.station import SIMULATED_STATION
from autohorizon_ros.trial.design import Design, Options

WORDS = ["station:=station.yaml", "--time-limit", "1.5"]
STRATEGIES = ["--strategy", "fixed:steps=20", "async", "--episodes", "2"]


class Terminal:
    def __init__(self, master):
        self.master, self.text, self._seen = master, "", 0

    def answer(self, question, key):
        deadline = time.monotonic() + 120
        while (found := self.text.find(question, self._seen)) < 0:
            assert time.monotonic() < deadline, self.text
            if select.select([self.master], [], [], 0.1)[0]:
                self.text += os.read(self.master, 4096).decode()
        self._seen = found + 1
        os.write(self.master, key.encode())

    def start(self, run):
        self.answer(f"Run {run} of", "")
        self.answer("to the start pose", "\r\r")  # the second must not start it
        self.answer("Lay out the scene", "")
        while select.select([self.master], [], [], 0.2)[0]:
            self.text += os.read(self.master, 4096).decode()
        assert "Running" not in self.text[self._seen :]
        os.write(self.master, b"\r")


@contextmanager
def sitting(folder, options=STRATEGIES):
    (folder / "station.yaml").write_text(patient(SIMULATED_STATION.read_text()).replace("grace: 1", "grace: 5"))
    master, slave = pty.openpty()
    command = ["setsid", "--ctty", COMMAND, "trial", *WORDS, *options, "--json"]
    with subprocess.Popen(command, cwd=folder, stdin=slave, stderr=slave, stdout=subprocess.PIPE) as process:
        try:
            yield Terminal(master), process
            assert termios.tcgetattr(master)[3] & termios.ECHO
        finally:
            process.kill()
            os.close(master)
            os.close(slave)


def test_a_blind_trial_is_interrupted_resumed_and_reported(tmp_path):
    with sitting(tmp_path) as (first, process):
        first.start(1)
        first.answer("Time is up", "xs")
        first.start(2)
        first.answer("Time is up", "d")
        first.start(2)
        first.answer("Running", "")
        time.sleep(0.5)
        os.write(first.master, b"\x03")
        assert json.loads(process.stdout.read())["judged"] == 1
        assert process.wait(60) == 128 + signal.SIGINT
    with sitting(tmp_path) as (second, process):
        second.start(2)
        second.answer("Time is up", "f")
        second.start(3)
        second.answer("Time is up", "S")
        second.start(4)
        second.answer("Running", "")
        time.sleep(0.7)
        os.write(second.master, b"f")
        second.answer("That was the last", "\r")
        figures = json.loads(process.stdout.read())
        assert process.wait(60) == 0
    assert "async" not in first.text + second.text
    assert "fixed" not in first.text + second.text

    folder = tmp_path / "runs/trial"
    runs = [Run(bag.parent) for bag in sorted(folder.glob("*/*.mcap"))]
    judged = [(run, episode) for run in runs for episode in run.episodes if episode.success is not None]
    assert [(episode.round, episode.success) for _, episode in judged] == [(0, True), (0, False), (1, True), (1, False)]
    for run, episode in judged:
        assert {exchange.request.strategy for exchange in run.exchanges_in(episode)} == {episode.candidate}
    assert judged[0][1].end - judged[0][1].start >= 1.5
    rows = figures["results"]
    assert [(row["label"], row["episodes"]) for row in rows] == [("async", 2), ("fixed:steps=20", 2)]
    assert (sum(row["discards"] for row in rows), rows[1]["baseline"]) == (1, "async")
    assert "Paired differences" in (folder / "report.html").read_text()
    assert "takes its keys from a terminal" in autohorizon("trial", *WORDS, *STRATEGIES, cwd=tmp_path).stderr


def test_each_checkpoint_answers_in_its_own_runs(tmp_path):
    with sitting(tmp_path, ["--checkpoint", BUNDLED / "plain", BUNDLED / "moh", "--episodes", "1"]) as (
        terminal,
        process,
    ):
        for number in (1, 2):
            terminal.start(number)
            terminal.answer("Time is up", "s")
        terminal.answer("That was the last", "\r")
        assert process.wait(60) == 0
    run = Run(next(tmp_path.glob("runs/trial/*/*.mcap")).parent)
    for episode in run.episodes:
        (name,) = {run.policy_at(exchange.asked).description.name for exchange in run.exchanges_in(episode)}
        assert episode.candidate == f"autohorizon on {name}"
    again = infer_again(ReplayArguments(bag=run.bag.path))
    assert (len(again["checkpoints"]), again["max_difference"] <= 1e-5) == (2, True)


def design(folder, **options):
    return Design(Options.parse({"strategy": ["rtc", "async", "fixed"], "out": folder} | options, "options"))


def test_the_order_is_seeded_balanced_and_can_be_extended(tmp_path):
    slots = design(tmp_path, seed=1).slots
    assert slots == design(tmp_path, seed=1, episodes=20).slots[:30] != design(tmp_path, seed=2).slots
    assert all({slot.candidate for slot in slots if slot.round == r} == {"rtc", "async", "fixed"} for r in range(10))
    assert len({slot.candidate for slot in slots[::3]}) == 3


def test_a_trial_goes_on_only_as_it_began(tmp_path):
    (begun := design(tmp_path)).commit()
    assert design(tmp_path).slots == begun.slots
    for change, key in (
        ({"time_limit": 5}, "time_limit"),
        ({"checkpoint": [BUNDLED / "moh"]}, "candidates"),
        ({"arguments": ["prompt:=other"]}, "prompt"),
    ):
        with pytest.raises(InputError, match=f"has a trial with {key}"):
            design(tmp_path, **change).commit()
    with pytest.raises(InputError, match="two candidates"):
        design(tmp_path, strategy=["rtc"])

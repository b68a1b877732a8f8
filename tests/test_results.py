"""What a run gives its user: the page, the logs, the export and the window."""

import json
import os
import shutil
import subprocess

import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch
from conftest import IFO, PENDULUM, ROOT, SAMPLES, run_ifo
from gymnasium.spaces import Box, Discrete
from stable_baselines3.common.evaluation import evaluate_policy
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import ifo
from ifo.networks import Actor
from ifo.policy import Context
from ifo.run import Run

STORED = ROOT / "tests/data/run_format_1"
TAG = "<img src=x onerror=alert(1)>.mp4"
# Appended to a copy of the page. It writes down what the browser has made of it.
PROBE = """<script>addEventListener("load", () => { document.body.textContent = JSON.stringify({
  text: document.body.innerText,
  images: [...document.images].map(image => image.naturalWidth),
  videos: [...document.querySelectorAll("video")].map(video => video.videoWidth),
  sources: [...document.querySelectorAll("[src], [href]")].map(node => new URL(node.src || node.href).protocol),
}).replaceAll("<", "(").replaceAll(">", ")"); });</script>"""


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    clip = shutil.copy(SAMPLES / "pendulum/episode_0.mp4", folder / TAG)
    ifo.train(clip, PENDULUM, folder / "run", trim=(0, 2), steps=4096, modes=1)
    return folder / "run"


@needs("chromium")
def test_the_report_plays_offline_in_a_browser_and_a_name_stays_text(run, tmp_path):
    probed = run / "probed.html"
    probed.write_text((run / "report.html").read_text("utf-8") + PROBE, "utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = ["chromium", *flags, f"--user-data-dir={tmp_path}", "--dump-dom", probed.as_uri()]
    dump = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    page = json.loads(dump.partition("<body>")[2].partition("</body>")[0])
    assert page["text"].count("(img src=x onerror=alert(1)).mp4") == 2
    assert page["videos"] == [640] and page["images"] == [1100, 1100]
    assert set(page["sources"]) == {"data:", "file:"}


def test_tensorboard_reads_the_logged_numbers(run):
    logged = EventAccumulator(str(run)).Reload().Scalars("reward")
    assert [(event.step, event.value) for event in logged] == [
        (row["steps"], pytest.approx(row["reward"])) for row in Run(run).metrics()
    ]


@pytest.mark.parametrize("space", [Box(np.array([-2, 0], "f"), np.array([4, 1], "f")), Discrete(3, start=1)])
def test_the_export_holds_the_normaliser_and_the_bounds(tmp_path, space):
    torch.manual_seed(0)
    actor, observations = Actor(4, space, 16, 0.0, Context()), 5 * torch.randn(200, 4) + 3
    torch.nn.init.normal_(actor.network.linears[-1].weight)
    actor.network.observe(observations)
    with Run(tmp_path).writing({}, actor.snapshot()):
        session = onnxruntime.InferenceSession(ifo.export(tmp_path)["out"])
    (actions,) = session.run(None, {"observation": observations.numpy()})
    assert actions == pytest.approx(ifo.load(tmp_path).predict(observations.numpy())[0], abs=1e-4)
    assert all(map(space.contains, actions)) and len(np.unique(actions)) > 2


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_stable_baselines_evaluates_a_loaded_policy():
    assert evaluate_policy(ifo.load(STORED), gymnasium.make(PENDULUM), n_eval_episodes=2) == (1000, 0)


@needs("xvfb-run")
def test_play_opens_a_window():
    command = ["xvfb-run", "--auto-servernum", *IFO, "play", STORED, "--gui", "--seconds", "0.5"]
    assert subprocess.run(command, capture_output=True, text=True, timeout=120).stdout == "Played 0.5 s.\n"


def test_play_without_a_display_says_so():
    assert "needs a display" in run_ifo("play", STORED, "--gui", env=os.environ | {"DISPLAY": ""}).stderr

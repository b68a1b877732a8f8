"""Every `ifo` command in the docs runs, in order, on a small budget."""

import re
import shlex
import sys

from conftest import ROOT, SAMPLES, run_ifo

import ifo
from ifo.cli import main
from ifo.embed.pose import encoder

PAGES = "README.md", *(f"docs/{name}.md" for name in ("commands", "modes", "comparing", "own-robot"))
SCAMPER = ROOT / "docs/examples/scamper.urdf"
CALIBRATION_STEPS = 220


def commands(path):
    blocks = re.findall(r"```sh\n(.*?)```", path.read_text("utf-8"), re.DOTALL)
    return [
        shlex.split(line, comments=True) for line in re.findall(r"(?:^|bin/)ifo (.*)", "".join(blocks), re.MULTILINE)
    ]


def test_no_page_with_commands_is_left_out():
    assert {path for path in (ROOT / "docs").glob("*.md") if commands(path)} == {ROOT / page for page in PAGES[1:]}


def test_a_new_robots_encoder_is_trained_on_first_use_and_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(encoder, "CALIBRATION_STEPS", CALIBRATION_STEPS)
    (seen,) = ifo.inspect(SAMPLES / "scamper/episode_0.mp4", SCAMPER, tmp_path, trim=(1, 4))["clips"]
    assert seen["used_seconds"] > 2 and seen["speed"] > 0.5
    monkeypatch.setattr(encoder, "train_network", None)
    assert ifo.calibrate(SCAMPER)["out"].endswith(".safetensors")


def test_the_commands_run(tmp_path, monkeypatch, capsys, random_resnet):
    for folder in ("sample_videos", "docs"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(encoder, "CALIBRATION_STEPS", CALIBRATION_STEPS)
    monkeypatch.setattr("ifo.evaluation.SUMMARY_EPISODES", 1)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    brief = ["--trim", "2", "4"]
    small = {
        "train": [*brief, "--steps", "1", "--resnet-weights", str(random_resnet)],
        "compare": [*brief, "--steps", "1", "--seeds", "1", "--methods", "bco"],
        "expert": ["--steps", "1"],
        "inspect": brief,
        "eval": ["--episodes", "1"],
        "play": ["--seconds", "0.5"],
        "record": ["--clips", "1", "--seconds", "4"],
    }
    for page in PAGES:
        for arguments in commands(ROOT / page):
            arguments += small.get(arguments[0], [])
            if "Pendulum-v1" in arguments:  # pygame's libpng clashes with libraries that other tests load
                assert run_ifo(*arguments, check=True).stdout
            else:
                monkeypatch.setattr(sys, "argv", ["ifo", *arguments])
                main()
                assert capsys.readouterr().out.strip(), arguments

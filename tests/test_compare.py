"""`ifo compare`, on local processes and on a Ray cluster."""

import csv
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from conftest import CIRCLES

import ifo
from ifo.errors import RunError
from ifo.report.comparison import interquartile_mean, write_comparison

OPTIONS = {"encoder": "pixels", "seeds": 1, "steps": 2048}


def test_a_comparison_survives_a_failed_run_and_resumes(homing, tmp_path):
    (clips := tmp_path / "clips").mkdir()
    shutil.copy(homing / "00.mp4", clips)
    out, options = tmp_path / "out", OPTIONS | {"methods": ["bco", "bc"], "steps": 4000}
    result = ifo.compare(clips, CIRCLES, out, **options)
    rows = {row["method"]: row for row in csv.DictReader((out / "results.csv").read_text("utf-8").splitlines())}
    assert [row["steps"] for row in rows.values()] == ["4096", "", "4096"]
    assert "privileged" in rows["bc"]["error"] and "bc-0 failed" in result["table"]

    trained = (out / "bco-0/checkpoint.safetensors").stat().st_mtime_ns
    shutil.copy(homing / "00.npz", clips)
    summaries = ifo.compare(clips, CIRCLES, out, **options)["methods"]
    assert 0 < summaries["bc"]["distance"]["iqm"] < summaries["control"]["distance"]["iqm"]
    assert (out / "bco-0/checkpoint.safetensors").stat().st_mtime_ns == trained
    assert "bc (privileged)" in (out / "results.tex").read_text("utf-8")
    assert next(ifo.read_frames(out / "agents.mp4"))[1].shape == (520, 720, 3)
    for change, cause in (({"mirror": True}, "mirror was False"), ({"steps": 2048}, "budget above")):
        with pytest.raises(RunError, match=cause):
            ifo.compare(clips, CIRCLES, out, **options | change)


def test_the_interquartile_mean_ignores_the_tails_and_its_interval_does_not():
    summary = interquartile_mean([0, 10, 12, 1000])
    assert summary["iqm"] == 11 and summary["low"] < 10 and summary["high"] > 500


def test_names_stay_text_in_every_table(tmp_path):
    name = "=<b>50%_\\input{x}"
    figures = dict.fromkeys(("steps", "seconds", "return", "distance", "pose_degrees", "rhythm_degrees", "speed_gap"))
    row = {"method": "bco", "seed": 0, **figures, "curve": None, "privileged": False, "run": "bco-0", "error": name}
    write_comparison(tmp_path, name, 1000, [row])
    for file, text in {
        "results.csv": f"'{name}",
        "results.tex": r"=$<$b$>$50\%\_\textbackslash{}input\{x\}",
        "results.md": r"=\<b\>50%\_\\input{x}",
        "index.html": "=&lt;b&gt;50%",
    }.items():
        assert text in (tmp_path / file).read_text("utf-8")


@pytest.fixture
def two_nodes(monkeypatch):
    for name in ("RAY_USAGE_STATS_ENABLED", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"):  # the second keeps Ray on loopback
        monkeypatch.setenv(name, "0")
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 80_000_000}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    cluster.add_node(**node)
    yield cluster
    cluster.shutdown()


def training_jobs():
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "ifo.jobs.job" in process.cmdline() and process.children():
                yield process


def test_jobs_run_on_a_ray_cluster_and_outlive_a_killed_worker(homing, tmp_path, two_nodes):
    def kill_a_worker():
        for _ in range(2000):
            for job in training_jobs():
                command = job.cmdline()[-1]
                job.parent().kill()
                return command
            time.sleep(0.05)

    with ThreadPoolExecutor(1) as thread:
        killed = thread.submit(kill_a_worker)
        result = ifo.compare(homing, CIRCLES, tmp_path, methods=["bc"], ray_address=two_nodes.address, **OPTIONS)
    assert str(homing) not in killed.result() and str(tmp_path) not in killed.result()
    assert [(run["method"], run["error"]) for run in result["runs"]] == [("bc", None), ("control", None)]
    assert ifo.eval(tmp_path / "bc-0", episodes=1)["lengths"] == [100]

import ast
import subprocess
import sys

from conftest import ROOT

# A module imports only from its own line and those below it.
LAYERS = [
    {"__main__", "cli", "__init__"},
    {"commands"},
    {"jobs"},
    {"methods", "evaluation", "modes", "recorded", "options", "results"},
    {"report"},
    {"learn"},
    {"rewards"},
    {"embed"},
    {"envs"},
    {"video", "sim"},
    {"networks", "adam"},
    {"run", "board", "folders", "policy", "config", "storage", "devices", "progress", "errors", "arrays"},
]


def depth(name):
    return next(index for index, layer in enumerate(LAYERS) if name in layer)


def test_imports_point_down():
    upward = [
        (path.name, node.module)
        for path in (ROOT / "ifo").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom)
        and node.module.startswith("ifo.")
        and depth(node.module.split(".")[1]) < depth(path.relative_to(ROOT / "ifo").parts[0].removesuffix(".py"))
    ]
    assert not upward


def test_help_loading_and_workers_need_no_torch():
    code = "import sys, ifo.cli, ifo.sim.rollout; ifo.load; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

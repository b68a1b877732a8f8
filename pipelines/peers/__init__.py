"""Other libraries' learners, for `pipelines.race`. `learners.py` runs in their own environments, without ifo."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

WORK = Path("runs/peers")
SHARED = "pybullet_envs_gymnasium", "torch", "torchvision"
REQUIREMENTS = {"sb3": ("sb3-contrib", "decord", *SHARED), "imitation": ("imitation", "numpy<2", *SHARED)}
PYTHONS = {"sb3": sys.executable, "imitation": "python3.11"}  # `imitation` needs NumPy 1, and so an old Python
ENVIRONMENT_OF = {"trpo": "sb3", "recipe": "sb3", "gail": "imitation"}


def interpreter(environment: str) -> Path:
    folder = WORK / environment
    if not (folder / "ready").exists():
        subprocess.run([PYTHONS[environment], "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *REQUIREMENTS[environment]], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


def run_peer(learner: str, **settings: Any) -> dict[str, Any]:
    """Its steps, its seconds from the start of its process, its throughput, and whether it reached the target."""
    command = [str(interpreter(ENVIRONMENT_OF[learner])), "-P", str(Path(__file__).with_name("learners.py")), learner]
    message = json.dumps(settings | {"launched": time.time()}, default=str)
    output = subprocess.run([*command, message], stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads(next(line for line in output.splitlines() if line.startswith("{")))

"""The pretrained policies that come with PyBullet's examples: demonstrators that ifo had no hand in."""

import ast
from dataclasses import dataclass
from importlib.metadata import files
from typing import Any

import numpy as np

from ifo.arrays import Array


@dataclass(frozen=True)
class BundledPolicy:
    arrays: dict[str, Array]

    def predict(self, observation: Any, state: Any = None) -> tuple[Array, None]:
        hidden = observation
        for layer in ("dense1", "dense2"):
            hidden = np.maximum(hidden @ self.arrays[f"weights_{layer}_w"] + self.arrays[f"weights_{layer}_b"], 0)
        return np.clip(hidden @ self.arrays["weights_final_w"] + self.arrays["weights_final_b"], -1, 1), None


def bundled_policy(env: str) -> BundledPolicy:
    """Its weights are literals in an example script, which cannot be imported without the old `gym`."""
    prefix = f"enjoy_TF_{env.replace('-', '_')}"
    script = next(file for file in files("pybullet") or () if file.name.startswith(prefix) and file.suffix == ".py")
    assignments: list[Any] = [node for node in ast.parse(script.read_text()).body if isinstance(node, ast.Assign)]
    named = {node.targets[0].id: node.value for node in assignments}
    return BundledPolicy(
        {name: np.array(ast.literal_eval(call.args[0])) for name, call in named.items() if name.startswith("weights")}
    )

"""`ifo calibrate`"""

from typing import Any

from ifo.devices import encoder_device
from ifo.embed.pose.encoder import robot_weights
from ifo.options import Calibrate
from ifo.results import Result
from ifo.sim.task import open_task


def calibrate(env: str, **keywords: Any) -> Result:
    """Train the pose encoder for a robot that has none."""
    options = Calibrate(env=env, **keywords)
    task = open_task(options.env)
    return Result(
        env=task.name,
        out=str(robot_weights(task, encoder_device(options.device), options.steps, options.seed)),
    )

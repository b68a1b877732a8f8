"""Train the encoders that ship with the package: `python -m pipelines.encoders`. It resumes.

Each starts from the layers of one before it, which have already learned to see limbs against scenery.
For the shipped file, the last stage ran its convolutions in bfloat16, to save time.
"""

import shutil
from pathlib import Path

from ifo.devices import encoder_device
from ifo.embed.pose.encoder import BUILT_IN, calibrate_encoder
from ifo.embed.pose.weights import SHIPPED
from ifo.sim.task import open_task

WORK = Path("runs/encoders")
# (robot, the stage that it starts from, batches)
STAGES = (
    ("hopper", None, 1800),
    ("walker2d", 0, 3000),
    ("hopper", 1, 1500),
    ("pendulum", 2, 900),
    ("half_cheetah", 1, 2200),
    ("ant", 4, 2800),
    ("double_pendulum", 3, 900),
    ("walker2d", 1, 1200),
    ("ant", 5, 1900),
    ("half_cheetah", 4, 800),
    ("hopper", 2, 700),
    ("ant", 8, 450),
    ("walker2d", 7, 450),
    ("hopper", 10, 2500),
    ("ant", 11, 3500),
    ("half_cheetah", 9, 6000),
    ("half_cheetah", 15, 26_000),
)

if __name__ == "__main__":
    for stage, (robot, start, steps) in enumerate(STAGES):
        path = WORK / f"{stage}.safetensors"
        if not path.exists():
            earlier = None if start is None else WORK / f"{start}.safetensors"
            calibrate_encoder(open_task(BUILT_IN[robot]), path, earlier, steps, stage, encoder_device("auto"))
        shutil.copy(path, SHIPPED / f"{robot}.safetensors")

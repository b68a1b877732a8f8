"""The README's animation, from a finished run: `python -m pipelines.animation runs/hopper`."""

import sys
from pathlib import Path

import numpy as np

import ifo
from ifo.run import VIDEO
from ifo.video.write import write_video

if __name__ == "__main__":
    frames = [frame for seconds, frame in ifo.read_frames(Path(sys.argv[1], VIDEO)) if 2 <= seconds < 4.5]
    # The caption and the robots, without the far floor, which a GIF stores badly.
    captions, robots = np.s_[:20, np.r_[0:240, 320:560]], np.s_[110:235, np.r_[40:280, 360:600]]
    write_video(Path("docs/hopper.gif"), (np.vstack([frame[captions], frame[robots]]) for frame in frames), 25)

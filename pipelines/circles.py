"""The InfoGAIL paper's first experiment: three unlabelled circles, drawn in docs/circles.png.

Run it with `python -m pipelines.circles`. It resumes.
"""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import ifo
from ifo.arrays import Array
from ifo.envs.circles import STRIDE
from ifo.recorded import save_recorded
from ifo.sim.episodes import Stage
from ifo.sim.task import open_task
from ifo.video.write import write_video

ENV, WORK, FIGURE = "IfoCircles-v0", Path("runs/circles"), Path("docs/circles.png")
RADII = 0.42, 0.22, -0.33  # each circle touches the origin; a negative one lies below it
CLIPS_EACH, SECONDS, FPS, STEPS, SEEDS = 4, 10, 10, 120_000, 3
METHODS = {"bc": "Cloning (true actions)", "gail": "GAIL (true actions)", "infogail": "InfoGAIL (video alone)"}


@dataclass
class Circler:
    """Leaves the origin towards +x, with a shaky hand."""

    radius: float
    random: np.random.Generator

    def predict(self, observation: Any, state: Any = None) -> tuple[Array, None]:
        outward = complex(*observation[:2]) - 1j * self.radius
        heading = 1j * np.sign(self.radius) - (abs(outward) - abs(self.radius) + STRIDE**2 / abs(self.radius)) / (
            2 * STRIDE
        )
        direction = np.exp(1j * (np.angle(heading * outward) + self.random.normal(0, 0.1)))
        return np.array([direction.real, direction.imag], dtype=np.float32), None


def film(folder: Path, radii: tuple[float, ...] = RADII, clips_each: int = CLIPS_EACH) -> list[Array]:
    """Clip n shows circle n % len(radii). Returns the paths."""
    paths = []
    with closing(Stage(open_task(ENV), filmed=True)) as stage:
        for seed in range(clips_each * len(radii)):
            clip = folder / f"{seed:02}.mp4"
            hands = [Circler(radii[seed % len(radii)], np.random.default_rng(seed)) for _ in range(2)]
            episode = stage.episode(hands[0], seed)
            paths.append(episode.observations[:, :2])
            if not clip.exists():
                save_recorded(clip, episode.observations, episode.actions)
                write_video(clip, stage.film(hands[1], seed, SECONDS, FPS), FPS)
    return paths


def drawn(run: Any, mode: int, seed: int) -> Array:
    with closing(Stage(open_task(ENV))) as stage:
        return stage.episode(ifo.load(run, mode), seed).observations[:, :2]


def miss(path: Array, radius: float) -> tuple[float, float]:
    """The path's mean distance from a circle, and the laps that it makes of it."""
    outward = path @ [1, 1j] - 1j * radius
    laps = np.sign(radius) * np.diff(np.unwrap(np.angle(outward))).sum() / (2 * np.pi)
    return float(np.abs(np.abs(outward) - abs(radius)).mean()), float(laps)


if __name__ == "__main__":
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    first, *others = figure.subplots(
        1, 1 + len(METHODS), subplot_kw={"xlim": (-0.7, 0.7), "ylim": (-0.85, 1), "aspect": 1}
    )
    first.set_title("The clips", fontsize=10)
    for shown in film(WORK / "clips"):
        first.plot(*shown.T, color="grey", linewidth=0.6)
    for axes, (method, title) in zip(others, METHODS.items(), strict=True):
        axes.set_title(title, fontsize=10)
        modes = 3 if method == "infogail" else None
        for number in range(SEEDS if modes else 1):
            options = {"method": method, "modes": modes, "encoder": "pixels", "steps": STEPS, "seed": number}
            trained = ifo.train(WORK / "clips", ENV, WORK / f"{method}-{number}", **options)
            for clip_number in range(CLIPS_EACH * len(RADII) if number == 0 else len(RADII)):
                code = trained["grouping"]["clips"][f"{clip_number:02}.mp4"] if modes else 0
                path = drawn(trained, code, 100 + clip_number)
                if number == 0:
                    axes.plot(*path.T, color=f"C{code}", linewidth=0.6)
                if modes and clip_number < len(RADII):
                    off, laps = miss(path, RADII[clip_number])
                    print(f"seed {number}, code {code}: {laps:.1f} laps, {off:.3f} off radius {RADII[clip_number]}")
    figure.savefig(FIGURE, dpi=90)

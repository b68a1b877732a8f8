"""The InfoGAIL paper's accuracy table, on unseen passing clips: `python -m pipelines.passing_accuracy`.

It needs the runs of `pipelines.driving`. Every method sees the same two consecutive frames. An unsupervised one has
its two groups named by the training clips' majority, and a clip goes by the sum of its frames' scores.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.svm import SVC
from torch import nn

import ifo
from ifo.arrays import Array
from ifo.devices import seeded
from ifo.embed.images import PixelFeatures
from ifo.embed.stored import stored_demonstration
from ifo.learn.state import restore_state
from ifo.rewards.posterior import Posterior
from ifo.run import Run
from ifo.sim.task import open_task
from ifo.sim.viewing import thumbnail
from pipelines.driving import COURSES, TRAINING_SEEDS, UNSEEN_SEEDS, clips, side_of, train
from pipelines.tables import SEEDS

Scorer = Callable[[Array], Array]  # from pairs of thumbnails [P, 2, H, W, 3] to scores, positive for one side


def pairs(seeds: range) -> list[Array]:
    films = [
        np.array([thumbnail(frame) for _, frame in ifo.read_frames(clips("pass", seeds) / f"{seed}.mp4")])
        for seed in seeds
    ]
    return [np.stack([film[:-1], film[1:]], axis=1) for film in films]


def flat(images: Array) -> Array:
    return PixelFeatures()(images).reshape(len(images), -1)


def chance(images: Array, sides: Array, seed: int) -> Scorer:
    random = np.random.default_rng(seed)
    return lambda own: random.normal(size=len(own))


def k_means(images: Array, sides: Array, seed: int) -> Scorer:
    model = KMeans(2, n_init=10, random_state=seed).fit(flat(images))
    return lambda own: model.transform(flat(own)) @ [1, -1]


def pca(images: Array, sides: Array, seed: int) -> Scorer:
    model = PCA(1, random_state=seed).fit(flat(images))
    return lambda own: model.transform(flat(own))[:, 0]


def infogail(images: Array, sides: Array, seed: int) -> Scorer:
    run = Run(Path(train("pass", seed)))
    shown = stored_demonstration(run, open_task(COURSES["pass"]), PixelFeatures())
    posterior, checkpoint = Posterior(shown, torch.device("cpu")), run.checkpoint()
    assert checkpoint
    restore_state({"posterior": posterior}, checkpoint[0])
    return lambda own: posterior.probabilities(*shown.space.embed(own).swapaxes(0, 1)) @ [-1, 1]


def svm(images: Array, sides: Array, seed: int) -> Scorer:
    model = SVC(C=10).fit(flat(images), sides)
    return lambda own: model.decision_function(flat(own))


def cnn(images: Array, sides: Array, seed: int) -> Scorer:
    def tensor(own: Array) -> torch.Tensor:
        return torch.from_numpy(own).permute(0, 1, 4, 2, 3).flatten(1, 2) / 64 - 2

    with seeded(seed):
        layers = (
            nn.Conv2d(6, 16, 4, 4),
            nn.ReLU(),
            nn.Conv2d(16, 32, 4, 2),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(32 * 49, 1),
        )
        network, inputs, labels = nn.Sequential(*layers), tensor(images), torch.tensor(sides).float()
        optimiser = torch.optim.Adam(network.parameters(), 1e-3)
        for rows in torch.randint(len(inputs), (500, 32)):
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(network(inputs[rows])[:, 0], labels[rows]).backward()
            optimiser.step()
    return lambda own: network(tensor(own))[:, 0].detach().numpy()


if __name__ == "__main__":
    training, unseen = pairs(TRAINING_SEEDS), pairs(UNSEEN_SEEDS)
    seen, seen_sides = np.concatenate(training), np.repeat(list(map(side_of, TRAINING_SEEDS)), list(map(len, training)))
    for method in (chance, k_means, pca, infogail, svm, cnn):
        by_frame, by_clip = [], []
        for number in range(SEEDS):
            scorer = method(seen, seen_sides, number)
            sign = 1 if np.mean((scorer(seen) > 0) == seen_sides) >= 0.5 else -1
            margins = [
                sign * (2 * side_of(seed) - 1) * scorer(own) for seed, own in zip(UNSEEN_SEEDS, unseen, strict=True)
            ]
            by_frame.append(f"{100 * np.mean(np.concatenate(margins) > 0):.1f}")
            by_clip.append(f"{100 * np.mean([own.sum() > 0 for own in margins]):.0f}")
        print(f"| {method.__name__} | {', '.join(by_frame)} | {', '.join(by_clip)} |", flush=True)

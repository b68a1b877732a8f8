"""A head start for TRPO: lean towards the actions that an inverse-dynamics model guesses for the demonstration.

It is BCO's idea as a term of the objective. The guesses are rough, so the term fades out.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from ifo.config import Imitation
from ifo.embed.demonstration import Demonstration
from ifo.learn.inverse import InverseDynamics
from ifo.networks import Actor
from ifo.sim.rollout import Rollout

UPDATES, LABELS, NOISE = 8, 512, 0.07


class Guide(InverseDynamics):
    rollouts: Tensor

    def __init__(self, shown: Demonstration, actor: Actor, settings: Imitation, device: torch.device) -> None:
        super().__init__(shown, actor, device)
        self.first_weight, self.lifespan = settings.guidance, settings.guided_rollouts * actor.context.modes
        self.register_buffer("rollouts", torch.tensor(0))

    def penalty(self, actor: Actor) -> Callable[[], Tensor] | None:
        if not 0 < self.rollouts < self.lifespan:
            return None
        weight, labels = (
            self.first_weight * (1 - self.rollouts.item() / self.lifespan),
            self.labels(LABELS, actor.network.std),
        )
        return lambda: weight * actor.cloning_error(*labels)

    def update(self, rollout: Rollout, last: bool) -> dict[str, float]:
        """After the `last` rollout of a round it forgets its examples, which a checkpoint does not hold."""
        if self.rollouts >= self.lifespan:
            return {}
        self.rollouts += 1
        self.remember(rollout)
        error = self.fit(UPDATES, NOISE)
        if last:
            self.examples.clear()
        return {"inverse_error": error}

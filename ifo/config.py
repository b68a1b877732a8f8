"""Settings, each declared once."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Learning:
    """The on-policy loop. One set of values serves every robot and method."""

    environments: int = 16
    rollout_steps: int = 4096
    hidden: int = 64
    log_std: float = -0.7
    discount: float = 0.99
    trace: float = 0.95
    max_kl: float = 0.03
    damping: float = 0.05
    conjugate_steps: int = 12
    fisher_samples: int = 1024
    critic_rate: float = 2e-3
    critic_epochs: int = 4
    critic_batch: int = 256

"""The settings of the parts. ifo/options.py has those of the commands."""

from dataclasses import dataclass, replace
from typing import Literal

from ifo.errors import IfoError


@dataclass(frozen=True)
class Learning:
    """The on-policy loop. `tuning_for` in ifo/methods.py has the exceptions."""

    environments: int = 16
    rollout_steps: int = 2048
    hidden: int = 64
    log_std: float = -0.5
    discount: float = 0.975
    trace: float = 0.92
    max_kl: float = 0.05
    damping: float = 0.1
    conjugate_steps: int = 14
    fisher_samples: int = 1024
    critic_hidden: int = 64
    critic_rate: float = 1e-3
    critic_epochs: int = 4
    critic_batch: int = 256


# A task's own reward says less about each step than a demonstration does, so an expert must look further ahead.
EXPERT_LEARNING = Learning(log_std=0.0, discount=0.99, trace=0.95, max_kl=0.03, critic_hidden=128, critic_epochs=6)


@dataclass(frozen=True)
class Imitation:
    """The discriminator, and the episodes that it judges."""

    pair_seconds: float = 0.13
    episode_seconds: float = 5.0
    start_share: float = 0.5  # of training episodes that begin in a motion from the clips
    first_noise: float = 1.1  # the ceiling on exploration noise: at first, how fast it falls, and at last
    noise_halving_steps: int = 350_000
    least_noise: float = 0.15
    hidden: int = 128
    rate: float = 1.5e-3
    updates: int = 4
    batch: int = 256
    feature_noise: float = 0.2
    travel_weight: float = 2.0  # of the speed among the features, which many joints would otherwise outvote
    slope_penalties: tuple[float, float] = (0.05, 1.0)
    logit_gap: float = 1.0
    fall_cost: float = 6.0  # in mean rewards, for every step after a fall
    lenient_rollouts: int = 360  # over which that cost rises from zero
    urging: float = 1.0  # in mean rewards, for a step at the clips' speed, while the gait lags them
    foresight: float = 1.25  # the horizon grows by this after each round whose policy has the gait, but falls,
    most_foresight: float = 4.0  # up to this in all
    caution: float = 1.0  # the KL bound shrinks as this power of the horizon's growth
    guidance: float = 0.1  # the weight, at first, of cloning the actions that an inverse-dynamics model guesses
    guided_rollouts: int = 100  # over which it falls to zero
    first_try: float = 0.4  # of the usual budget, within which a gait must travel or be eased; 0 never eases it
    pace: int = 1  # a step's length in sixtieths of a second, up to 4; counts of steps are divided by it


def tuning(step_seconds: float) -> tuple[Learning, Imitation]:
    """The settings for a new run. They were chosen at 60 steps a second, and a longer step stands for several."""
    pace, usual = min(max(round(60 * step_seconds), 1), 4), Learning()
    learning = replace(
        usual,
        rollout_steps=usual.rollout_steps // pace,
        discount=round(usual.discount**pace, 3),
        trace=round(usual.trace**pace, 3),
    )
    return learning, Imitation(pace=pace)


@dataclass(frozen=True, kw_only=True)
class Variant:
    """The settings of the methods that a user may change."""

    objective: Literal["gan", "wasserstein"] = "gan"
    """The discriminator's loss, for gaifo, infogail and gail."""
    replay: int | None = None
    """Train the discriminator on this many of the latest rollouts. 0 is the last one alone. Default: 8 where it
    compares pictures, else 0."""
    information: float = 0.1
    """The weight of infogail's reward for showing its code."""
    state_reward_weight: float = 1.0
    """The weight of --state-reward."""
    bco_alpha: float = 0.25
    """bco's experience between refits, as a share of its first exploration. 0 is BCO(0), which only explores."""
    synchronised: bool = False
    """The clips in each folder are views of one take and start together: the tcn encoder trains on several views."""

    def __post_init__(self) -> None:
        if not 0 <= (self.replay or 0) <= 1000:
            raise IfoError("--replay must lie between 0 and 1,000.")
        for name, most in (("information", 100), ("state_reward_weight", 1e6), ("bco_alpha", 1)):
            if not 0 <= getattr(self, name) <= most:
                raise IfoError(f"--{name.replace('_', '-')} must lie between 0 and {most:,.0f}.")


@dataclass(frozen=True, kw_only=True)
class Footage:
    """How to read the clips, for what cannot be guessed from them."""

    crop: tuple[int, int, int, int] | None = None
    """Use only this rectangle of every frame: left, top, width and height, in pixels."""
    trim: tuple[float, float] | None = None
    """Use only this part of every clip: start and end, in the clip's own seconds."""
    speed: float = 1.0
    """How fast the clips play: 0.5 for half-speed slow motion, 2 for a recording at double speed."""
    mirror: bool = False
    """Flip left and right. Right in the picture is the robot's +x."""
    decoder: Literal["pyav", "decord"] = "pyav"
    """The library that decodes the clips."""

    def __post_init__(self) -> None:
        if self.crop and (min(self.crop[:2]) < 0 or min(self.crop[2:]) < 16):
            raise IfoError("--crop takes left, top, width and height, with a size of at least 16×16 pixels.")
        if self.trim and not 0 <= self.trim[0] < self.trim[1]:
            raise IfoError("--trim takes a start and a later end, in seconds.")
        if not 0.01 <= self.speed <= 100:
            raise IfoError("--speed must lie between 0.01 and 100.")

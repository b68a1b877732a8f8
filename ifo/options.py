"""Each command's options, declared once. They are its flags, its `--help`, and its Python keywords."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal, get_args, get_origin

from tyro.conf import Positional

from ifo.config import Footage
from ifo.errors import IfoError, suggestion

AT_LEAST = {"steps": 1, "episodes": 1, "clips": 1, "seconds": 0.1, "fps": 1, "seed": 0}


@dataclass(frozen=True, kw_only=True)
class _Checked:
    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if get_origin(field.type) is Literal and value not in (known := get_args(field.type)):
                raise IfoError(f"There is no {field.name} {value!r}.{suggestion(str(value), known)}")
            if field.name in AT_LEAST and value is not None and not AT_LEAST[field.name] <= value < 2**32:
                raise IfoError(f"--{field.name} must be at least {AT_LEAST[field.name]}, and below 2³².")


@dataclass(frozen=True, kw_only=True)
class _WithRobot(_Checked):
    env: str
    """A Gymnasium id such as HopperBulletEnv-v0, `module:id` for your own, or a URDF or MJCF file."""
    device: str = "auto"
    """A torch device. `auto` runs encoders on a CUDA GPU if there is one, and policy updates on the CPU."""


@dataclass(frozen=True, kw_only=True)
class WithVideos(Footage, _WithRobot):
    videos: Positional[Path]
    """A folder, searched recursively, or one video file."""

    def __post_init__(self) -> None:
        _WithRobot.__post_init__(self)
        Footage.__post_init__(self)

    @property
    def footage(self) -> Footage:
        return Footage(**{field.name: getattr(self, field.name) for field in fields(Footage)})


@dataclass(frozen=True, kw_only=True)
class Train(WithVideos):
    """Learn a policy from videos. The same command resumes an interrupted run."""

    out: Path | None = None
    """The run folder. Default: runs/NAME, after the videos."""
    method: Literal["gaifo"] = "gaifo"
    """The imitation method."""
    encoder: Literal["pose", "resnet18"] = "pose"
    """`pose` reads the robot's body under any look. `resnet18` compares pictures, for any environment that renders."""
    resnet_weights: Path | None = None
    """A folder with ResNet-18's model.safetensors. Default: download it from the Hugging Face hub."""
    steps: int | None = None
    """A budget of environment steps. Default: stop on convergence."""
    seed: int = 0
    """The same seed gives the same policy on the same machine."""


@dataclass(frozen=True, kw_only=True)
class Inspect(WithVideos):
    """Show what the pose encoder sees in each clip, without training."""

    out: Path | None = None
    """The folder for the page and its videos. Default: runs/NAME-inspect, after the videos."""


@dataclass(frozen=True, kw_only=True)
class _WithRun(_Checked):
    run: Positional[Path]
    """A run folder."""
    env: str | None = None
    """The environment to act in. Default: the run's own, if that needs no module of the user's to be imported."""
    seed: int = 0
    """The first episode's seed."""


@dataclass(frozen=True, kw_only=True)
class Eval(_WithRun):
    """Measure a run's policy: its return, and how far its motion is from the demonstration's."""

    episodes: int = 10
    """How many episodes to run."""


@dataclass(frozen=True, kw_only=True)
class Record(_WithRun):
    """Film a run's policy with the environment's camera, one episode a clip."""

    out: Path | None = None
    """The folder for the clips. Default: RUN/clips."""
    clips: int = 3
    """How many clips."""
    seconds: float = 10.0
    """The length of each, unless its episode ends sooner."""
    fps: float = 30.0
    """Frames a second."""


@dataclass(frozen=True, kw_only=True)
class Calibrate(_WithRobot):
    """Train the pose encoder for a robot, and keep it for `train` and `inspect`."""

    steps: int | None = None
    """Train for this many batches, even if the robot has an encoder. Default: 1,600 for a new robot."""
    seed: int = 0
    """Seeds the training images."""


@dataclass(frozen=True, kw_only=True)
class Expert(_WithRobot):
    """Train on the environment's own reward, to have a demonstrator to film."""

    out: Path
    """The run folder."""
    reward: Literal["true", "constant"] = "true"
    """`constant` trains the no-demonstration control, which learns only to avoid termination."""
    start_from: Path | None = None
    """A run in the same environment whose networks to go on from. Default: start afresh."""
    steps: int = 1_000_000
    """A budget of environment steps."""
    seed: int = 0
    """The same seed gives the same policy on the same machine."""


VERBS = {options.__name__.lower(): options for options in (Train, Inspect, Eval, Record, Calibrate, Expert)}

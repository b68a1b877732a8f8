"""Each command's options, declared once. They are its flags, its `--help`, and its Python keywords."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from tyro.conf import Positional, arg

from ifo.config import Footage, Variant
from ifo.errors import IfoError, suggestion

AT_LEAST = {"steps": 1, "episodes": 1, "clips": 1, "seconds": 0.1, "fps": 1, "seed": 0, "seeds": 1, "modes": 1}

Method = Literal["gaifo", "infogail", "bco", "tcn", "gail", "bc"]
EncoderName = Literal["pose", "resnet18", "tcn", "pixels"]


def _words(annotation: Any) -> list[str]:
    """The literal strings anywhere in a type."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [word for part in get_args(annotation) for word in _words(part)]


@dataclass(frozen=True, kw_only=True)
class _Checked:
    def __post_init__(self) -> None:
        for field in fields(self):
            value, known = getattr(self, field.name), _words(field.type)
            for item in value if isinstance(value, list | tuple) else [value]:
                if isinstance(item, str) and known and item not in known:
                    hint = suggestion(item, known) or f" Choose from {', '.join(known)}."
                    raise IfoError(f"--{field.name} does not take {item!r}.{hint}")
            if field.name in AT_LEAST and value not in (None, *known) and not AT_LEAST[field.name] <= value < 2**32:
                raise IfoError(f"--{field.name} must be at least {AT_LEAST[field.name]}, and below 2³².")
        for part in (Footage, Variant):
            if isinstance(self, part):
                part.__post_init__(self)  # type: ignore[arg-type]

    def _part[Part: (Footage, Variant)](self, part: type[Part]) -> Part:
        return part(**{field.name: getattr(self, field.name) for field in fields(part)})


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
        _Checked.__post_init__(self)

    @property
    def footage(self) -> Footage:
        return self._part(Footage)


@dataclass(frozen=True, kw_only=True)
class _Learns(Variant, WithVideos):
    encoder: EncoderName | None = None
    """Default: `pose`, which reads the robot's body under any look. The others compare pictures, for any
    environment that renders: pretrained features, features trained on the clips, or the pixels themselves."""
    resnet_weights: Path | None = None
    """A folder with ResNet-18's model.safetensors. Default: download it from the Hugging Face hub."""

    def __post_init__(self) -> None:
        _Checked.__post_init__(self)

    @property
    def variant(self) -> Variant:
        return self._part(Variant)


@dataclass(frozen=True, kw_only=True)
class Train(_Learns):
    """Learn a policy from videos. The same command resumes an interrupted run."""

    out: Path | None = None
    """The run folder. Default: runs/NAME, after the videos."""
    method: Method = "gaifo"
    """The imitation method. gail and bc are privileged: they need the files of `ifo record --states`."""
    modes: int | Literal["auto"] | None = None
    """Split the clips into this many behaviours, and learn one policy with a code for each. Selects infogail."""
    state_reward: Annotated[str | None, arg(metavar="MODULE:FUNCTION")] = None  # from Python, also the function itself
    """Your own function from observations [B, O] to rewards [B], which are added to the imitation reward."""
    steps: int | None = None
    """A budget of environment steps. Default: stop on convergence."""
    seed: int = 0
    """The same seed gives the same policy on the same machine."""


@dataclass(frozen=True, kw_only=True)
class Compare(_Learns):
    """Train several methods on the same videos and budget, and tabulate them. The same command resumes."""

    out: Path | None = None
    """The folder for the runs and tables. Default: runs/NAME-compare, after the videos."""
    methods: tuple[Method, ...] = ("gaifo", "bco", "tcn")
    """A control that sees no demonstration is always added."""
    seeds: int = 3
    """How many seeds, from 0."""
    steps: int = 300_000
    """Each run's budget of environment steps, exploration included."""
    ray_address: str | None = None
    """Run the jobs on this Ray cluster. Default: local processes, one for each core."""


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
    mode: int | None = None
    """The latent code. Default: each in turn."""


@dataclass(frozen=True, kw_only=True)
class Play(_WithRun):
    """Watch a run's policy for an episode, as a video or in PyBullet's window."""

    out: Path | None = None
    """An .mp4 or .gif file. Default: RUN/play.mp4."""
    mode: tuple[int, ...] = (0,)
    """The latent code. Several take over from each other in mid-episode, for equal times."""
    seconds: float = 10.0
    """How long, unless the episode ends sooner."""
    gui: bool = False
    """Open the environment's window, and write no video."""


@dataclass(frozen=True, kw_only=True)
class Export(_Checked):
    """Write a run's policy as ONNX, from raw observations to bounded actions."""

    run: Positional[Path]
    """A run folder."""
    out: Path | None = None
    """The file. Default: RUN/policy.onnx."""


@dataclass(frozen=True, kw_only=True)
class Classify(_WithRun, Footage):
    """Name the mode of new clips, whole or only begun, and predict the actions that come next."""

    videos: Positional[Path]
    """A folder, searched recursively, or one video file."""
    seconds: float = 0.5
    """How far ahead to predict."""
    resnet_weights: Path | None = None
    """As for `train`."""
    device: str = "auto"
    """The torch device for the encoder."""

    @property
    def footage(self) -> Footage:
        return self._part(Footage)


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
    mode: int = 0
    """The latent code."""
    states: bool = False
    """Also save the true observations and actions beside each clip, for the privileged methods gail and bc."""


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


VERBS = {
    options.__name__.lower(): options
    for options in (Train, Inspect, Compare, Eval, Play, Export, Classify, Record, Calibrate, Expert)
}

"""The pose encoder, on real MP4s of a puppet whose true motion is known."""

import functools
from contextlib import closing
from itertools import islice

import cv2
import numpy as np
import pytest
import torch
from conftest import HOPPER, SAMPLES, task_named
from conftest import ROOT as ROOT_FOLDER

import ifo
from ifo.config import Footage
from ifo.embed.findings import findings
from ifo.embed.ingest import ingest
from ifo.embed.pose.crops import cut
from ifo.embed.pose.encoder import BUILT_IN, PoseEncoder
from ifo.embed.pose.limbs import consistent_limbs, without_flicks
from ifo.embed.pose.space import pose_demonstration
from ifo.embed.pose.travel import _smoothest
from ifo.embed.pose.weights import SHIPPED, find_weights
from ifo.embed.reading import Status, Travel
from ifo.errors import FootageError
from ifo.sim.camera import Camera
from ifo.sim.episodes import Stage
from ifo.sim.skeleton import PITCH, ROOT, YAW, X, Z
from ifo.storage import cache_folder
from ifo.video.find import find_clips
from ifo.video.write import write_video
from pipelines.looks import restyled_frames
from pipelines.samples import DEMONSTRATORS

SPEED = 1.2


def puppet(seconds):
    skeleton = task_named(HOPPER).skeleton
    wave = np.sin(2 * np.pi * seconds)
    poses = np.zeros((len(seconds), len(skeleton.names)))
    poses[:, PITCH:] = np.column_stack([-0.3 - 0.1 * wave, -0.2 - 0.15 * wave, -0.6 + 0.4 * wave, 0.3 * wave])
    poses[:, X], poses[:, Z] = SPEED * seconds, -skeleton.clearance(poses).min(1)
    return poses


@functools.cache
def filmed(fps=20, seconds=2, yaw=0.0, elevation=0.4, follows=True, floor=True):
    task, frames = task_named(HOPPER), []
    with closing(Stage(task)) as stage:
        for pose in puppet(np.arange(fps * seconds) / fps):
            task.body.place(stage.client, pose)
            target = np.array([pose[X] if follows else SPEED, 0, 0.7])
            colours, _, links = Camera.aimed(target, 3.5, yaw, elevation, 170, 200, 150).render(stage.client)
            frames.append(colours if floor else np.where(links[..., None] >= 0, colours, np.uint8(200)))
    return frames


@functools.cache
def encoder():
    return PoseEncoder(task_named(HOPPER), torch.device("cpu"))


def read(tmp_path, frames, fps=20, **footage):
    write_video(tmp_path / "clip.mp4", frames, fps)
    return ingest(find_clips(tmp_path / "clip.mp4"), encoder(), Footage(**footage))[0].reading


def assert_reads_the_puppet(reading):
    used = reading.status == Status.USED
    assert used.mean() > 0.9
    assert np.degrees(np.abs(reading.embeddings - puppet(reading.seconds))[used, PITCH:].mean()) < 5
    assert findings("clip", reading, 1)["speed"] == pytest.approx(SPEED, rel=0.15)


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_built_in_robot_has_a_small_shipped_encoder(name):
    path = find_weights(task_named(BUILT_IN[name]).skeleton)
    assert path == SHIPPED / f"{name}.safetensors"
    assert path.stat().st_size < 3e6


@pytest.mark.parametrize(
    "camera",
    [{}, {"yaw": 0.5, "elevation": 0.7}, {"follows": False, "yaw": -0.4}, {"follows": False, "floor": False}],
)
def test_angles_and_speed_are_read_from_any_camera(tmp_path, camera):
    assert_reads_the_puppet(read(tmp_path, filmed(**camera)))


def test_bars_and_window_chrome_change_nothing(tmp_path):
    framed = [np.pad(frame, ((30, 10), (120, 20), (0, 0))) for frame in filmed()]
    assert_reads_the_puppet(
        read(tmp_path, [cv2.putText(f, "File Edit View", (9, 20), 0, 0.5, (255,) * 3) for f in framed])
    )


def test_repeated_frames_change_nothing(tmp_path):
    assert_reads_the_puppet(read(tmp_path, [frame for frame in filmed(fps=10) for _ in range(3)], fps=30))


def test_mirror_speed_crop_and_trim_undo_what_was_done_to_a_clip(tmp_path):
    other = filmed(yaw=0.5, elevation=0.7)
    frames = [np.hstack([decoy, frame[:, ::-1]]) for decoy, frame in zip(other, filmed(), strict=True)]
    reading = read(tmp_path, frames, fps=10, mirror=True, speed=0.5, crop=(200, 0, 200, 150), trim=(1, 3.55))
    assert reading.seconds[[0, -1]] == pytest.approx([0.5, 1.75])
    assert_reads_the_puppet(reading)


def test_a_robot_that_faces_left_is_refused_with_the_remedy(tmp_path):
    write_video(tmp_path / "clip.mp4", [frame[:, ::-1] for frame in filmed()], 20)
    with pytest.raises(FootageError, match="--mirror"):
        ifo.train(tmp_path / "clip.mp4", HOPPER, tmp_path / "run", steps=1)


def test_legs_that_look_alike_pass_each_other(tmp_path):
    task = task_named("Walker2DBulletEnv-v0")
    clips = find_clips(SAMPLES / "walker2d/episode_0.mp4")
    reading = ingest(clips, PoseEncoder(task, torch.device("cpu")), Footage(trim=(3, 6)))[0].reading
    right_ahead = np.mean(reading.embeddings[:, ROOT] > reading.embeddings[:, ROOT + 3])
    assert 0.35 < right_ahead < 0.65  # sorted by place and not followed, one leg would always lead


@pytest.mark.parametrize("fps", [8, 120])
def test_pairs_are_the_same_time_apart_at_any_frame_rate(tmp_path, fps):
    task = task_named(HOPPER)
    reading = read(tmp_path, filmed(fps=fps, seconds=1 + (fps == 8)), fps)
    shown = pose_demonstration(task.skeleton, [reading], task.step_seconds, lag=8)
    before, after = shown.pairs(shown.tracks)
    assert (after - before)[:, X].mean() == pytest.approx(SPEED * 8 * task.step_seconds, rel=0.15)


def test_cuts_resets_and_absences_split_a_clip(tmp_path):
    title = [cv2.putText(np.zeros_like(filmed()[0]), "Episode 2", (30, 80), 0, 0.8, (255,) * 3)] * 12
    reading = read(
        tmp_path, filmed()[:16] + filmed()[5:20] + filmed(yaw=0.5, elevation=0.7)[20:] + title + filmed()[:15]
    )
    assert [round(reading.seconds[rows[0]] * 20) for rows in reading.stretches()] == [0, 16, 31, 63]
    (skipped,) = findings("clip", reading, 1)["skipped"]
    assert (skipped["start"], skipped["end"]) == pytest.approx((2.55, 3.15), abs=0.11)


def test_travel_is_left_out_when_nothing_shows_it(tmp_path):
    task, reading = task_named(HOPPER), read(tmp_path, filmed(floor=False))
    shown = pose_demonstration(task.skeleton, [reading], task.step_seconds, lag=8)
    assert set(reading.travel) == {Travel.FEET}
    assert not shown.space.readable[X] and shown.space.readable[ROOT:].all()
    assert "left out" in shown.remarks[0]


def test_readings_are_cached_by_content_and_a_damaged_cache_is_rebuilt(tmp_path, monkeypatch):
    monkeypatch.setenv("IFO_CACHE", str(tmp_path / "cache"))
    first = read(tmp_path, filmed()[:12])
    (entry,) = (cache_folder() / "readings").iterdir()
    (tmp_path / "clip.mp4").rename(tmp_path / "renamed.mp4")
    clips = find_clips(tmp_path / "renamed.mp4")
    with monkeypatch.context() as patch:
        patch.setattr(PoseEncoder, "read", None)
        assert np.array_equal(ingest(clips, encoder(), Footage())[0].reading.embeddings, first.embeddings)
    entry.write_bytes(entry.read_bytes()[:-40] + bytes(range(40)))
    assert np.array_equal(ingest(clips, encoder(), Footage())[0].reading.embeddings, first.embeddings)


@pytest.mark.parametrize("kind", ["noise", "text", "walker2d", "half_cheetah", "ant", "double_pendulum"])
def test_training_refuses_footage_without_the_robot(tmp_path, kind):
    random, clip = np.random.default_rng(0), tmp_path / "clip.mp4"
    if kind == "noise":
        write_video(clip, random.integers(0, 255, (40, 120, 160, 3), dtype=np.uint8), 20)
    elif kind == "text":
        page = np.full((400, 320, 3), 255, np.uint8)
        for line in range(20):
            cv2.putText(page, f"{line} Loss fell; L1 J7 | total / 4", (5, 20 * line), 0, 0.6, (0, 0, 0))
        write_video(clip, [page[scroll : scroll + 240] for scroll in range(0, 120, 3)], 20)
    else:
        clip = SAMPLES / kind / "episode_0.mp4"
    with pytest.raises(FootageError, match="Cannot see the robot"):
        ifo.train(clip, HOPPER, tmp_path / "run", trim=(0, 3), steps=1)
    assert not (tmp_path / "run").exists()


def test_a_still_camera_is_not_mistaken_for_a_repeat_of_the_floor():
    """The body is misread at frame 5, which makes the floor's next repeat look like the smoother path."""
    slides = np.tile([0.0, 4.0], (12, 1))
    body = np.where(np.arange(12) < 5, 2.0, 6.0)[:, None]
    assert not _smoothest(np.tile([1.0, 0.98], (12, 1)), body - slides, slides).any()


def test_ant_does_not_skip_sideways_over_a_fine_chequered_floor(tmp_path):
    task, poses = task_named(BUILT_IN["ant"]), []
    with closing(Stage(task, filmed=True)) as stage:
        frames = restyled_frames(stage, ifo.load(ROOT_FOLDER / DEMONSTRATORS / "ant"), 224, 3, poses)
        write_video(tmp_path / "clip.mp4", islice(frames, 45, None), 30)
    (clip,) = ingest(find_clips(tmp_path), PoseEncoder(task, torch.device("cpu")), Footage())
    found, true = (np.linalg.norm(rows[-1][:2] - rows[0][:2]) for rows in (clip.reading.embeddings, poses[45:]))
    assert found == pytest.approx(true, rel=0.2)  # the encoding, which depends on the cores, moves it by a tenth


def test_misread_frames_neither_turn_ant_by_a_leg_nor_flick_a_joint():
    skeleton, seconds = task_named("AntBulletEnv-v0").skeleton, np.arange(40) / 30
    poses = np.tile(skeleton.limits[:, 0].clip(-0.3, 0.6) * (np.arange(14) >= ROOT), (40, 1))
    misread = poses.copy()
    misread[20:22, YAW], misread[30, ROOT] = (0.5, 1.0), 0.7
    read = without_flicks(skeleton, consistent_limbs(skeleton, misread, seconds), seconds)
    assert read[25:] == pytest.approx(poses[25:], abs=1e-6)


@pytest.mark.parametrize("coloured", [True, False])
def test_legs_that_meet_are_taken_to_pass_unless_their_colours_show_that_they_bounce(coloured):
    skeleton, seconds = task_named("Walker2DBulletEnv-v0").skeleton, np.arange(60) / 30
    swing = 0.5 * np.sin(2 * np.pi * seconds + 1)
    passing, bouncing = np.zeros((2, 60, 12))
    for poses, angle in (passing, swing), (bouncing, np.abs(swing)):
        poses[:, ROOT], poses[:, ROOT + 3] = angle - 0.5, -angle - 0.5
    ankles = skeleton.points(bouncing)[:, [3, 6]]

    def colours(points):
        """Red on one side of the line between the legs, and blue on the other."""
        hips, between = skeleton.points(bouncing)[:, [1]], ankles.mean(1, keepdims=True)
        side = np.cross(points - hips, between - hips)[..., 1:2] > 0
        return np.where(side & coloured, [200, 30, 30], [30, 30, 200])

    read = consistent_limbs(skeleton, passing, seconds, colours)
    leads = (read[:, ROOT] > read[:, ROOT + 3]).mean()
    assert abs(leads - 0.5) == pytest.approx(0.5 if coloured else 0, abs=0.1)


def test_a_look_in_the_mirror_finds_the_same_keypoints():
    finder = PoseEncoder(task_named("AntBulletEnv-v0"), torch.device("cpu")).finder
    _, frame = next(islice(ifo.read_frames(SAMPLES / "ant/episode_0.mp4"), 90, None))
    crops = cut(frame, finder.search(frame))[None]
    with torch.inference_mode():
        first = finder._outputs(crops)
        direct, mirrored = (finder._keypoints(own)[0] for own in (first, finder._second_opinion(crops, first)))
    assert np.median(np.linalg.norm(direct - mirrored, axis=-1)) < 2

"""Everything under the `--data` folders, as pictures and tracks to sample from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import cast

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from pitviper.box import Box, Floats, has_area
from pitviper.datasets.coco import Still, find_annotations, read_stills
from pitviper.datasets.layouts import training_sequences
from pitviper.datasets.sequence import Sequence
from pitviper.errors import InputError
from pitviper.media.frames import Frames, Image, Sensor, to_rgb
from pitviper.media.palettes import heat_picture
from pitviper.media.seeking import frame_loaders
from pitviper.media.sources import open_source
from pitviper.media.stills import ImageFiles, read_image
from pitviper.media.tone import to_8_bit
from pitviper.training.settings import Kind
from pitviper.training.sprites import Sprite, cut_outlined, cut_warm, find_cut_outs, read_cut_out

Picture = Callable[[], Frames]
"""Loads one moment of a scene."""

MIN_TARGET_PX = 9
FRAMES_KEPT = 160  # of each video file, evenly spaced: neighbours add little, and decoded video is large
MAX_SPRITES = 20_000
CACHE_BYTES = 2 * 2**30  # of decoded image files


@dataclass(frozen=True)
class Track:
    """One object in one or more pictures."""

    pictures: list[Picture]
    boxes: Floats
    frame_numbers: NDArray[np.intp]
    category: str = ""


@dataclass
class Corpus:
    """Tracks by kind ("thermal video", "visible stills", "paired video", ...), then by scene."""

    tracks: dict[Kind, list[list[Track]]] = field(default_factory=dict)
    backdrops: dict[Kind, list[Picture]] = field(default_factory=dict)
    sprites: list[Sprite] = field(default_factory=list)
    posed: list[list[Sprite]] = field(default_factory=list)  # objects that were cut out in several poses
    held_out: list[Sequence] = field(default_factory=list)
    weighted_parts: list[tuple["Corpus", float]] = field(default_factory=list)  # where folders have weights

    @classmethod
    def load(cls, data: Iterable[Path | tuple[Path, float]], hold_out: Iterable[str]) -> "Corpus":
        """Sequences whose name matches a `hold_out` pattern are kept for validation.

        If any folder has a weight, each supplies samples in proportion to its own, which is 1 unless given.
        """
        corpus, folders = cls(), list(data)
        weighted = any(isinstance(each, tuple) for each in folders)
        for root, weight in (each if isinstance(each, tuple) else (each, 1.0) for each in folders):
            part = cls(sprites=corpus.sprites, posed=corpus.posed, held_out=corpus.held_out)
            part._add_folder(root, hold_out)
            for kind, pictures in part.backdrops.items():
                corpus.backdrops.setdefault(kind, []).extend(pictures)
            for kind, scenes in part.tracks.items():
                corpus.tracks.setdefault(kind, []).extend(scenes)
            if weighted and part.tracks:
                corpus.weighted_parts.append((part, weight))
        if not corpus.tracks:
            raise InputError(f"nothing to train on: every target is held out or under {MIN_TARGET_PX} px")
        return corpus

    def part(self, rng: np.random.Generator) -> "Corpus":
        """Where one sample comes from."""
        if not self.weighted_parts:
            return self
        weights = np.array([weight for _, weight in self.weighted_parts])
        return self.weighted_parts[rng.choice(len(weights), p=weights / weights.sum())][0]

    def _add_folder(self, root: Path, hold_out: Iterable[str]) -> None:
        if not root.is_dir():
            raise InputError(f"{root}: no such folder")
        stills = [still for file in find_annotations(root) for still in read_stills(file)]
        sequences = training_sequences(root)
        cut_outs = find_cut_outs(root)
        if not (stills or sequences or cut_outs):
            raise InputError(
                f"{root}: no labelled clips, COCO annotations.json, MOT gt.txt or cut-outs found"
            )
        for folder, files in groupby(cut_outs, key=lambda file: file.parent):
            self._add_poses(files, folder.parent.name)
        for still in stills:
            self._add_still(still)
        for _, same_footage in groupby(sequences, key=lambda sequence: sequence.footage):
            scene = list(same_footage)
            if any(fnmatch(scene[0].name, pattern) for pattern in hold_out):
                self.held_out += scene
            else:
                self._add_clip(scene)

    def _add_still(self, still: Still) -> None:
        picture = partial(_load, tuple(still.files.items()))
        things = [
            thing for thing in still.things if min(thing.box[2:]) > 2 and thing.box.size >= MIN_TARGET_PX
        ]
        tracks = [
            Track([picture], np.array([thing.box]), np.zeros(1, int), thing.category) for thing in things
        ]
        self._add_scene(_kind(still.files, "stills"), tracks, [picture])
        for thing in things:
            if thing.outlines:
                self._add_sprite(partial(cut_outlined, picture, thing))
            elif "thermal" in still.files:
                self._add_sprite(partial(cut_warm, picture, thing.box, thing.category))

    def _add_clip(self, scene: list[Sequence]) -> None:
        footage = scene[0].footage
        truths = [sequence.box_per_frame() for sequence in scene]
        numbers, pictures = _clip_pictures(footage, len(truths[0]))
        tracks = []
        for truth in truths:
            seen = np.flatnonzero(has_area(truth[numbers]))
            if len(seen):
                tracks.append(Track([pictures[i] for i in seen], truth[numbers[seen]], numbers[seen]))
        self._add_scene(_kind(footage, "video"), tracks, pictures[:: 1 + len(pictures) // 4])
        for track in tracks if "thermal" in footage else []:
            for i in range(0, len(track.boxes), 1 + len(track.boxes) // 6):
                self._add_sprite(partial(cut_warm, track.pictures[i], Box(*track.boxes[i]), ""))

    def _add_scene(self, kind: Kind, tracks: list[Track], backdrops: list[Picture]) -> None:
        self.backdrops.setdefault(kind, []).extend(backdrops)
        if tracks:
            self.tracks.setdefault(kind, []).append(tracks)

    def _add_poses(self, files: Iterable[Path], category: str) -> None:
        known = len(self.sprites)
        for file in files:
            self._add_sprite(partial(read_cut_out, file, category))
        if len(self.sprites) > known + 1:
            self.posed.append(self.sprites[known:])

    def _add_sprite(self, cut: Callable[[], Sprite | None]) -> None:
        if len(self.sprites) < MAX_SPRITES and (sprite := cut()):
            self.sprites.append(sprite)


def _kind(sensors: Mapping[Sensor, object], form: str) -> Kind:
    return cast(Kind, f"{'paired' if len(sensors) > 1 else next(iter(sensors))} {form}")


def _as_sensor(image: Image, sensor: Sensor) -> Image:
    return heat_picture(image) if sensor == "thermal" else to_rgb(to_8_bit(image))


_decoded: LRUCache[tuple[Sensor, Path], Image] = LRUCache(CACHE_BYTES, getsizeof=lambda image: image.nbytes)


def _load(files: tuple[tuple[Sensor, Path], ...]) -> Frames:
    frames = {}
    for sensor, file in files:
        if (sensor, file) not in _decoded:
            _decoded[sensor, file] = _as_sensor(read_image(file), sensor)
        frames[sensor] = _decoded[sensor, file]
    return frames


def _clip_pictures(footage: Mapping[Sensor, Path], length: int) -> tuple[NDArray[np.intp], list[Picture]]:
    """Frame numbers and their pictures."""
    sources = {sensor: open_source(path) for sensor, path in footage.items()}
    if all(isinstance(source, ImageFiles) for source in sources.values()):
        moments = islice(zip(*(source.files for source in sources.values()), strict=False), length)
        files = [tuple(zip(sources, moment, strict=True)) for moment in moments]
        return np.arange(len(files)), [partial(_load, each) for each in files]
    step = -(-length // FRAMES_KEPT)
    loaders = [
        frame_loaders(_as_sensor(frame, sensor) for frame in islice(source, 0, length, step))
        for sensor, source in sources.items()
    ]
    pictures: list[Picture] = [
        {sensor: load() for sensor, load in zip(sources, moment, strict=True)}.copy
        for moment in zip(*loaders, strict=False)
    ]
    return np.arange(len(pictures)) * step, pictures

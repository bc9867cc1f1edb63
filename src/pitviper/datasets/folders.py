"""Looking into folders without regard to letter case."""

from pathlib import Path

from pitviper.media.frames import SENSOR_NAMES, SENSORS, Sensor
from pitviper.media.sources import is_image

MAX_DEPTH = 5  # of folders between a data set's root and a sequence
VIDEO_SUFFIXES = frozenset({".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".webm", ".wmv"})


def listing(folder: Path) -> dict[str, Path]:
    """A folder's entries by lower-case name, in order, without the hidden ones."""
    entries = {path.name.lower(): path for path in folder.iterdir() if not path.name.startswith((".", "__"))}
    return dict(sorted(entries.items()))


def find_footage(folder: Path, unnamed: Sensor) -> dict[Sensor, Path]:
    """A sequence's video or frame folder for each sensor. Frames that name no sensor are `unnamed`'s."""
    entries = listing(folder)
    found = {
        SENSOR_NAMES[path.stem.lower()]: path
        for path in entries.values()
        if path.stem.lower() in SENSOR_NAMES and (path.suffix.lower() in VIDEO_SUFFIXES or path.is_dir())
    }
    if found:
        return {sensor: found[sensor] for sensor in SENSORS if sensor in found}
    if "img" in entries:
        return {unnamed: entries["img"]}
    videos = [path for path in entries.values() if path.suffix.lower() in VIDEO_SUFFIXES]
    if len(videos) == 1:
        return {unnamed: videos[0]}
    return {unnamed: folder} if any(map(is_image, entries.values())) else {}

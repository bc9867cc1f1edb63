"""MATLAB files. SciPy is imported on use, as it is slow to load."""

from pathlib import Path
from typing import Any

from pitviper.errors import InputError


def read_mat(path: Path) -> dict[str, Any]:
    import scipy.io

    try:
        content: dict[str, Any] = scipy.io.loadmat(path, simplify_cells=True)
    except (scipy.io.matlab.MatReadError, ValueError, TypeError, OSError, NotImplementedError) as error:
        raise InputError(f"{path}: cannot be read as a MATLAB file ({error})") from None
    return content


def write_mat(path: Path, content: dict[str, Any]) -> None:
    import scipy.io

    scipy.io.savemat(path, content)

"""The errors that bad input and missing extras raise."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

EXTRAS = {
    "torch": "torch torchvision timm safetensors onnx onnx_ir onnxscript cachetools tensorboard",
    "report": "matplotlib jinja2",
    "cameras": "flyr",
    "ray": "ray",
    "vot": "trax",
}
"""The modules that each extra installs."""


class InputError(ValueError):
    """A file, box or setting that cannot be used. The message is one line, written for the user."""


def one_line(error: BaseException) -> str:
    """What went wrong, for the user, with any notes that were added on the way."""
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    elif isinstance(error, KeyboardInterrupt):
        text = "stopped"
    else:
        text = str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"
    return " ".join("; ".join([text, *getattr(error, "__notes__", [])]).splitlines())


def first_problem(error: "ValidationError") -> str:
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"]))
    if problem["type"] == "unexpected_keyword_argument":
        return f"there is no setting {where}"
    return f"{where}: {problem['msg']}".removeprefix(": ").removeprefix("Value error, ")


@contextmanager
def naming_extras() -> Iterator[None]:
    """Turn the failure to import an extra's module into an error that says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if not (extra := next((name for name, held in EXTRAS.items() if module in held.split()), None)):
            raise
        raise InputError(
            f"this needs the {extra} extra; in the pitviper folder, run: pip install '.[{extra}]'"
        ) from None

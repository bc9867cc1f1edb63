"""`pitviper train` and `pitviper export`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from pitviper.cli.console import WeightsOption, progress_bar
from pitviper.errors import InputError
from pitviper.models import weights_folder
from pitviper.runtime.weights import WeightRecord, check_no_weights
from pitviper.training.presets import PRESETS


def train(
    data: Annotated[list[Path], typer.Option(help="A folder of labelled clips or stills. Repeat for more.")],
    out: Annotated[Path, typer.Option(help="The weights folder to write. A run that is there is resumed.")],
    preset: Annotated[str, typer.Option(help=f"The recipe: {', '.join(PRESETS)}.")] = "transformer",
    steps: Annotated[int | None, typer.Option(min=1, show_default="the preset's")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    hold_out: Annotated[
        list[str] | None,
        typer.Option(help="Names of clips to validate on; * matches anything.", show_default="the preset's"),
    ] = None,
    threads: Annotated[int, typer.Option(min=1)] = 1,
) -> None:
    """Train the transformer.

    \b
    pitviper train --preset transformer --data data/train --out runs/mine
    """
    if preset not in PRESETS:
        raise InputError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
    from pitviper.training import loop

    recipe = PRESETS[preset]
    recipe = replace(
        recipe, steps=steps or recipe.steps, seed=seed, hold_out=tuple(hold_out or recipe.hold_out)
    )
    with progress_bar("Training") as progress:
        record = loop.train(recipe, data, out, progress, threads=threads)
    if validation := record.training.get("validation"):
        print(
            f"Four-start success on {len(validation['clips'])} held-out clips: {validation['success']:.3f}."
        )
    else:
        print("No clip was held out, so nothing was validated; name some with --hold-out.")
    print(f"Wrote {out}; use it with --weights {out}.")


def export(
    weights: WeightsOption = None,
    out: Annotated[Path | None, typer.Option(help="The folder to write.", show_default="--weights")] = None,
) -> None:
    """Write the ONNX graphs that tracking runs, from the PyTorch weights.

    \b
    pitviper export --out onnx/
    """
    target, source = out or weights, weights_folder(weights)
    if target is None:
        raise InputError("give --out to export the shipped weights, or --weights to export your own")
    record = WeightRecord.read(source)
    if target.resolve() != source.resolve():
        check_no_weights(target)
    from pitviper.networks import export as exporting

    exporting.export(exporting.load_network(source), record, target)
    print(f"Wrote {target}.")

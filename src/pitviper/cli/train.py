"""`pitviper train` and `pitviper export`."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from pitviper.cli.console import WeightsOption, progress_bar
from pitviper.errors import InputError
from pitviper.models import weights_folder
from pitviper.runtime.weights import SEARCH_GRAPH, WeightRecord, check_no_weights


def train(
    data: Annotated[
        list[str],
        typer.Option(metavar="DIR[:WEIGHT]", help="A folder of labelled clips or stills. Repeat for more."),
    ],
    out: Annotated[Path, typer.Option(help="The weights folder to write. A run that is there is resumed.")],
    preset: Annotated[
        str | None,
        typer.Option(
            help="The recipe: transformer, fine-tune, transformer-r50 or dbf-vggm.",
            show_default="transformer, or with --init the one that suits those weights",
        ),
    ] = None,
    init: Annotated[
        str | None, typer.Option(metavar="DIR|shipped", help="Start from these weights, with their network.")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of changes to the preset.")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A change, made after --config's.")
    ] = None,
    steps: Annotated[int | None, typer.Option(min=1, show_default="the preset's")] = None,
    seed: Annotated[int | None, typer.Option(min=0, show_default="0")] = None,
    hold_out: Annotated[
        list[str] | None,
        typer.Option(help="Names of clips to validate on; * matches anything.", show_default="the preset's"),
    ] = None,
    threads: Annotated[int, typer.Option(min=1)] = 1,
    device: Annotated[
        str | None, typer.Option(help="cpu or cuda.", show_default="cuda if there is one")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=0, help="Processes that make batches.", show_default="8 for a GPU, else 0"),
    ] = None,
) -> None:
    """Train a network, or fine-tune one on your own clips.

    \b
    pitviper train --init shipped --data my-clips --out runs/mine
    pitviper train --preset transformer --data clips:3 --data stills:1 --out runs/mixed
    torchrun --nproc-per-node 4 -m pitviper train --preset transformer-r50 --data LasHeR --out runs/paper
    """
    from pitviper.training import loop, overrides, presets

    start = None if init is None else weights_folder(None if init == "shipped" else init)
    recipe = presets.find_recipe(preset, start)
    if config:
        recipe = overrides.with_file(recipe, config)
    for assignment in assignments or []:
        recipe = overrides.with_assignment(recipe, assignment)
    options = {"steps": steps, "seed": seed, "hold_out": hold_out}
    recipe = overrides.changed(recipe, {k: v for k, v in options.items() if v is not None}, "options")
    folders = [_weighted_folder(text) for text in data]
    with progress_bar("Training") as progress:
        record = loop.train(
            recipe, folders, out, progress, init=start, threads=threads, device=device, workers=workers
        )
    if os.environ.get("RANK", "0") != "0":
        return
    if validation := record.training.get("validation"):
        print(
            f"Four-start success on {len(validation['clips'])} held-out clips: {validation['success']:.3f}."
        )
    else:
        print("No clip was held out, so nothing was validated; name some with --hold-out.")
    print(f"Wrote {out}; use it with --weights {out}.")


def _weighted_folder(text: str) -> Path | tuple[Path, float]:
    found = re.fullmatch(r"(.+):(\d*\.?\d+)", text)
    if not found or Path(text).exists():
        return Path(text)
    if not float(found[2]):
        raise InputError(f"--data {text}: a weight must be above 0")
    return Path(found[1]), float(found[2])


def export(
    weights: WeightsOption = None,
    out: Annotated[Path | None, typer.Option(help="The folder to write.", show_default="--weights")] = None,
    int8: Annotated[
        Path | None,
        typer.Option(metavar="DATA", help="Search in int8, with ranges taken from these labelled clips."),
    ] = None,
) -> None:
    """Write the ONNX graphs that tracking runs, from the PyTorch weights.

    \b
    pitviper export --out onnx/
    pitviper export --weights runs/paper --int8 data/train --out runs/paper-int8
    """
    target, source = out or weights, weights_folder(weights)
    if target is None:
        raise InputError("give --out to export the shipped weights, or --weights to export your own")
    record = WeightRecord.read(source)
    if target.resolve() != source.resolve():
        check_no_weights(target)
    from pitviper.networks import export as exporting
    from pitviper.networks.quantise import quantise
    from pitviper.training import calibration
    from pitviper.training.corpus import Corpus

    corpus = Corpus.load([int8], ()) if int8 else None
    exporting.export(exporting.load_network(source), record, target)
    if corpus:
        quantise(target / SEARCH_GRAPH, calibration.examples(target, corpus))
    print(f"Wrote {target}.")

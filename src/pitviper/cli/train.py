"""`pitviper train` and `pitviper export`."""

import os
import re
from pathlib import Path

import click

from pitviper.cli import options
from pitviper.cli.console import progress_bar
from pitviper.cli.options import FROM_0, FROM_1, PATH, option
from pitviper.errors import InputError
from pitviper.models import weights_folder
from pitviper.runtime.weights import SEARCH_GRAPH, WeightRecord, check_no_weights


@click.command()
@option(
    "--data",
    multiple=True,
    required=True,
    metavar="DIR[:WEIGHT]",
    help="Labelled clips or stills. Repeat for more.",
)
@option(
    "--out", type=PATH, required=True, help="The weights folder to write. A run that is there is resumed."
)
@option(
    "--preset",
    help="transformer, second-stage, fine-tune, transformer-r50 or dbf-vggm.",
    show_default="transformer, or the one that suits --init",
)
@option("--init", metavar="DIR|shipped", help="Start from these weights, with their network.")
@option("--config", type=PATH, help="A TOML file of changes to the preset.")
@option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="A change, made after --config's.")
@option("--steps", type=FROM_1, show_default="the preset's")
@option("--seed", type=FROM_0, show_default="0")
@option(
    "--hold-out", multiple=True, help="Clips to validate on; * matches anything.", show_default="the preset's"
)
@option("--threads", type=FROM_1, default=1)
@option("--device", help="cpu or cuda.", show_default="cuda if there is one")
@option("--workers", type=FROM_0, help="Processes that make batches.", show_default="8 for a GPU, else 0")
def train(
    data: tuple[str, ...],
    out: Path,
    preset: str | None,
    init: str | None,
    config: Path | None,
    assignments: tuple[str, ...],
    steps: int | None,
    seed: int | None,
    hold_out: tuple[str, ...],
    threads: int,
    device: str | None,
    workers: int | None,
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
    for assignment in assignments:
        recipe = overrides.with_assignment(recipe, assignment)
    given = {"steps": steps, "seed": seed, "hold_out": hold_out or None}
    recipe = overrides.changed(recipe, {k: v for k, v in given.items() if v is not None}, "options")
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


@click.command()
@options.weights
@option("--out", type=PATH, help="The folder to write.", show_default="--weights")
@option(
    "--int8", type=PATH, metavar="DATA", help="Search in int8, with ranges taken from these labelled clips."
)
def export(weights: Path | None, out: Path | None, int8: Path | None) -> None:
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

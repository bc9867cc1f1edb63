"""`pitviper ablate` and `pitviper fit-motion`."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import click

from pitviper.cli import options
from pitviper.cli.console import print_table, progress_bar
from pitviper.cli.options import FROM_1, PATH, option
from pitviper.errors import InputError
from pitviper.filter.fitting import Fit, label_shifts, write_prior
from pitviper.media.frames import Sensor
from pitviper.models import find_model
from pitviper.storage import check_outputs
from pitviper.tracker import Tracker

USUAL_MODELS = {"memory-threshold": "transformer", "parts": "hybrid"}


@click.command()
@click.argument(
    "study", type=click.Choice(["priors", "extractors", "training-mixes", "memory-threshold", "parts"])
)
@click.argument("data", type=PATH, nargs=-1, required=True)
@option("--model", show_default="the one that the study is about")
@options.together(options.weights, options.sensor)
@option("--extractor", multiple=True, help="For extractors: a name or a weights folder. Repeat for more.")
@option("--train-data", type=PATH, multiple=True, help="For training-mixes: what to train on.")
@option("--out", type=PATH, default="runs/mixes", help="For training-mixes: where the three runs go.")
@option("--steps", type=FROM_1, help="For training-mixes: of each run.")
def ablate(
    study: str,
    data: tuple[Path, ...],
    model: str | None,
    weights: Path | None,
    sensor: Sensor | None,
    extractor: tuple[str, ...],
    train_data: tuple[Path, ...],
    out: Path,
    steps: int | None,
) -> None:
    """Rerun an ablation: four-start success with one part changed at a time.

    \b
    pitviper ablate priors data/LSOTB-TIR
    pitviper ablate extractors data/eval --extractor runs/vggm --extractor vgg16
    pitviper ablate training-mixes data/eval --train-data data/train
    pitviper ablate memory-threshold data/RGBT234 --weights runs/paper
    """
    from pitviper.evaluation import ablations
    from pitviper.evaluation.bench import bench, find_sets

    sets = {name: found for folder in data for name, found in find_sets(folder, sensor).items()}
    trained_for = find_model(None, weights).name
    chosen = find_model(model or (trained_for if trained_for != "hybrid" else USUAL_MODELS.get(study, "dbf")))
    if study == "training-mixes":
        trackers = {
            name: Tracker(chosen, weights=run) for name, run in _train_mixes(train_data, out, steps).items()
        }
    elif study == "extractors":
        trackers = dict(ablations.extractors(chosen, list(extractor)))
    else:
        variants = {"priors": ablations.priors, "parts": ablations.parts}.get(
            study, ablations.memory_thresholds
        )
        trackers = dict(variants(chosen, weights))
    rows = defaultdict(list)
    with progress_bar("Measuring") as progress:
        for each in bench(sets, trackers, progress):
            rows[each.tracker].append(each)
    print_table(
        f"Four-start success of {chosen.name}",
        [study, *sets, "mean", "ms a frame"],
        [
            [
                name,
                *(f"{m.success:.3f}" for m in row),
                f"{fmean(m.success for m in row):.3f}",
                f"{fmean(m.mean_ms for m in row):.1f}",
            ]
            for name, row in rows.items()
        ],
    )


def _train_mixes(data: tuple[Path, ...], out: Path, steps: int | None) -> dict[str, Path]:
    """DBF Table IV. Runs that are in `out` are resumed."""
    if not data:
        raise InputError("training-mixes trains three networks; give their data with --train-data")
    from pitviper.training import loop
    from pitviper.training.settings import DbfRecipe

    recipe, runs = DbfRecipe(), {}
    for name, share in ("visible", 1.0), ("thermal", 0.0), ("both", recipe.visible_share):
        runs[name] = out / name
        with progress_bar(f"Training on {name}") as progress:
            loop.train(
                replace(recipe, visible_share=share, steps=steps or recipe.steps), data, runs[name], progress
            )
    return runs


@click.command()
@click.argument("datasets", type=PATH, nargs=-1, required=True)
@option("--out", type=PATH, help="Write the fit as a file for --prior.")
@option(
    "--family",
    type=click.Choice(["laplace", "gaussian"]),
    help="The fit to write.",
    show_default="the better",
)
@option("--plot", type=PATH, help="Draw the histograms and fits, as PNG or PDF.")
def fit_motion(datasets: tuple[Path, ...], out: Path | None, family: str | None, plot: Path | None) -> None:
    """Fit the motion prior to labelled data sets. The labels alone will do.

    \b
    pitviper fit-motion data/LSOTB-TIR data/PTB-TIR --out prior.json --plot motion.png
    pitviper track --prior prior.json --thermal ir.mp4 --box 200,100,20,45
    """
    from pitviper.datasets.layouts import read_dataset

    if plot:
        from pitviper.evaluation.plots import check_plot, plot_motion

        check_plot(plot)
    shifts = label_shifts(s.box_per_frame() for root in datasets for s in read_dataset(root).sequences)
    fits = {"gaussian": Fit.of(shifts, "gaussian"), "laplace": Fit.of(shifts, "laplace")}
    print_table(
        f"{len(shifts):,} shifts, in box sides",
        ["fit", "scale x", "scale y", "R² x", "R² y"],
        [
            [name, *(f"{value:.3f}" for value in (*fit.prior.scale, *fit.r_squared))]
            for name, fit in fits.items()
        ],
    )
    if out:
        check_outputs([out])
        write_prior(
            (fits[family] if family else max(fits.values(), key=lambda f: sum(f.r_squared))).prior, out
        )
    if plot:
        plot_motion(shifts, list(fits.values()), plot)

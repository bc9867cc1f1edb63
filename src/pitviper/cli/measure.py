"""`pitviper evaluate`, `pitviper score` and `pitviper bench`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pitviper.cli import options
from pitviper.cli.console import print_table, progress_bar, say
from pitviper.cli.options import PATH, option
from pitviper.media.frames import Sensor
from pitviper.models import find_model
from pitviper.storage import check_outputs
from pitviper.tracker import Tracker

if TYPE_CHECKING:
    from pitviper.evaluation import Benchmark, Scores

json_option = option("--json", "as_json", is_flag=True, help="Print JSON in place of the table.")
scoring_options = options.together(
    option(
        "--benchmark",
        help="Whose rules: RGBT234, LasHeR, GTOT, VTUAV, LSOTB-TIR, PTB-TIR, VOT-TIR, Anti-UAV or plain.",
        show_default="recognised from the folder",
    ),
    option("--four-starts", is_flag=True, help="Also run from the middle both ways, and back from the end."),
    options.sensor,
    json_option,
    option("--csv", type=PATH, help="Write every score to a CSV file."),
    option("--report", type=PATH, help="Write report.html, with PNG and PDF figures, to this folder."),
)


@click.command()
@click.argument("dataset", type=PATH)
@option("--out", type=PATH, help="The folder for results.", show_default="results/DATASET/MODEL")
@options.together(options.model, options.weights, options.device, options.prior, options.extractor)
@options.together(options.workers, options.ray, scoring_options)
def evaluate(
    dataset: Path,
    out: Path | None,
    model: str | None,
    weights: Path | None,
    device: str,
    prior: str | None,
    extractor: str | None,
    workers: int | None,
    ray: str | None,
    benchmark: str | None,
    four_starts: bool,
    sensor: Sensor | None,
    as_json: bool,
    csv: Path | None,
    report: Path | None,
) -> None:
    """Track every sequence of a data set and score the results. Run it again to resume.

    DATASET is a benchmark as it is distributed, or your own labelled clips.

    \b
    pitviper evaluate data/RGBT234 --report report/
    """
    from pitviper import evaluation

    name = "-".join(filter(None, [dataset.resolve().name, sensor]))
    chosen = find_model(model, weights, prior, extractor)
    changes = [Path(each).resolve().name for each in (weights, prior, extractor) if each]
    out = out or Path("results", name, "-".join([chosen.name, *changes]))
    with progress_bar("Evaluating") as progress:
        scores = evaluation.evaluate(
            dataset,
            out,
            chosen,
            weights=weights,
            benchmark=benchmark,
            four_starts=four_starts,
            sensor=sensor,
            workers=workers,
            ray=ray,
            device=device,
            progress=progress,
        )
    say(f"Results are in {out}.")
    _show([scores], as_json, csv)
    if report:
        _report(evaluation.Benchmark.open(dataset, benchmark, sensor), [scores], [out], report)


@click.command()
@option("--truth", type=PATH, required=True, help="The data set, or a toolkit's annotation folder.")
@option(
    "--results", type=PATH, required=True, multiple=True, help="A folder of result files. Repeat to compare."
)
@scoring_options
def score(
    truth: Path,
    results: tuple[Path, ...],
    benchmark: str | None,
    four_starts: bool,
    sensor: Sensor | None,
    as_json: bool,
    csv: Path | None,
    report: Path | None,
) -> None:
    """Score any tracker's results by a benchmark's own rules.

    \b
    pitviper score --benchmark LasHeR --truth annos/ --results mine/ --results theirs/
    """
    from pitviper.evaluation import Benchmark

    opened = Benchmark.open(truth, benchmark, sensor)
    scores = opened.score(list(results), four_starts)
    _show(scores, as_json, csv)
    if report:
        _report(opened, scores, list(results), report)


def _show(scores: list["Scores"], as_json: bool, csv: Path | None) -> None:
    from pitviper.evaluation import tables

    if as_json:
        print(
            json.dumps(scores[0].as_dict() if len(scores) == 1 else [s.as_dict() for s in scores], indent=2)
        )
    else:
        summary = tables.summary(scores)
        print_table(f"{scores[0].protocol.title}: {summary.title}", summary.headings, summary.rows)
        for table in tables.by_attribute(scores)[:1]:
            print_table(table.title, table.headings, table.rows)
    if csv:
        check_outputs([csv])
        tables.write_csv(scores, csv)


def _report(benchmark: "Benchmark", scores: list["Scores"], results: list[Path], folder: Path) -> None:
    from pitviper.evaluation.report import write_report

    say(f"Wrote {write_report(benchmark, scores, results, folder)}.")


@click.command()
@click.argument("data", type=PATH)
@option("--model", multiple=True, default=["hybrid", "transformer", "fast"], help="Repeat for more.")
@options.weights
@option("--nanotrack", type=PATH, nargs=2, metavar="BACKBONE HEAD", help="NanoTrack's two ONNX files.")
@json_option
@option("--plot", type=PATH, help="Draw accuracy against speed to this PNG.")
def bench(
    data: Path,
    model: tuple[str, ...],
    weights: Path | None,
    nanotrack: tuple[Path, Path] | None,
    as_json: bool,
    plot: Path | None,
) -> None:
    """Measure four-start success and speed on one thread, beside OpenCV's trackers.

    DATA is a folder of labelled sequences, or a folder of such folders.

    \b
    pitviper bench data/eval
    """
    from pitviper.evaluation import bench as benching
    from pitviper.evaluation import peers
    from pitviper.evaluation.running import AnyTracker

    if plot:
        from pitviper.evaluation.plots import check_plot, plot_speed

        check_plot(plot)
    trackers: dict[str, AnyTracker] = {name: Tracker(name, weights=weights) for name in model}
    trackers["CSRT"] = peers.csrt()
    if nanotrack:
        trackers["NanoTrack"] = peers.nanotrack(*nanotrack)
    with progress_bar("Measuring") as progress:
        measured = list(benching.bench(benching.find_sets(data), trackers, progress))
    if plot:
        plot_speed(measured, plot)
    csrt_ms = {each.set_name: each.mean_ms for each in measured if each.tracker == "CSRT"}
    if as_json:
        print(json.dumps([asdict(each) for each in measured], indent=2))
        return
    rows = [
        [
            m.set_name,
            m.tracker,
            f"{m.success:.3f}",
            f"{m.mean_ms:.2f}",
            f"{m.median_ms:.2f}",
            f"{m.p99_ms:.2f}",
            f"{csrt_ms[m.set_name] / m.mean_ms:.1f}",
        ]
        for m in measured
    ]
    print_table(
        "Four starts, one thread",
        ["set", "tracker", "success", "mean ms", "median ms", "99% ms", "x CSRT"],
        rows,
    )

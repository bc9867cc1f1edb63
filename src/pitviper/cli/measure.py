"""`pitviper evaluate`, `pitviper score` and `pitviper bench`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pitviper.cli.console import (
    DeviceOption,
    ExtractorOption,
    ModelOption,
    PriorOption,
    RayOption,
    SensorOption,
    WeightsOption,
    WorkersOption,
    print_table,
    progress_bar,
)
from pitviper.models import find_model
from pitviper.storage import check_outputs
from pitviper.tracker import Tracker

if TYPE_CHECKING:
    from pitviper.evaluation import Benchmark, Scores

BENCHED = "hybrid", "transformer", "fast"
BenchmarkOption = Annotated[
    str | None,
    typer.Option(
        help="Whose rules: RGBT234, LasHeR, GTOT, VTUAV, LSOTB-TIR, PTB-TIR, VOT-TIR, Anti-UAV or plain.",
        show_default="recognised from the folder",
    ),
]
FourStartsOption = Annotated[
    bool, typer.Option("--four-starts", help="Also run from the middle both ways, and back from the end.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")]
CsvOption = Annotated[Path | None, typer.Option(help="Write every score to a CSV file.")]
ReportOption = Annotated[
    Path | None, typer.Option(help="Write report.html, with PNG and PDF figures, to this folder.")
]


def evaluate(
    dataset: Annotated[
        Path, typer.Argument(help="A benchmark as it is distributed, or your own labelled clips.")
    ],
    model: ModelOption = None,
    weights: WeightsOption = None,
    out: Annotated[
        Path | None, typer.Option(help="The folder for results.", show_default="results/DATASET/MODEL")
    ] = None,
    benchmark: BenchmarkOption = None,
    four_starts: FourStartsOption = False,
    sensor: SensorOption = None,
    workers: WorkersOption = None,
    ray: RayOption = None,
    device: DeviceOption = "cpu",
    prior: PriorOption = None,
    extractor: ExtractorOption = None,
    as_json: JsonOption = False,
    csv: CsvOption = None,
    report: ReportOption = None,
) -> None:
    """Track every sequence of a data set and score the results. Run it again to resume.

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
    typer.echo(f"Results are in {out}.", err=True)
    _show([scores], as_json, csv)
    if report:
        _report(evaluation.Benchmark.open(dataset, benchmark, sensor), [scores], [out], report)


def score(
    truth: Annotated[Path, typer.Option(help="The data set, or a toolkit's annotation folder.")],
    results: Annotated[
        list[Path], typer.Option(help="A folder of result files. Repeat to compare trackers.")
    ],
    benchmark: BenchmarkOption = None,
    four_starts: FourStartsOption = False,
    sensor: SensorOption = None,
    as_json: JsonOption = False,
    csv: CsvOption = None,
    report: ReportOption = None,
) -> None:
    """Score any tracker's results by a benchmark's own rules.

    \b
    pitviper score --benchmark LasHeR --truth annos/ --results mine/ --results theirs/
    """
    from pitviper.evaluation import Benchmark

    opened = Benchmark.open(truth, benchmark, sensor)
    scores = opened.score(results, four_starts)
    _show(scores, as_json, csv)
    if report:
        _report(opened, scores, results, report)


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

    typer.echo(f"Wrote {write_report(benchmark, scores, results, folder)}.", err=True)


def bench(
    data: Annotated[
        Path, typer.Argument(help="A folder of labelled sequences, or a folder of such folders.")
    ],
    model: Annotated[
        list[str] | None, typer.Option(help="Repeat for more.", show_default=", ".join(BENCHED))
    ] = None,
    weights: WeightsOption = None,
    nanotrack: Annotated[
        tuple[Path, Path] | None, typer.Option(metavar="BACKBONE HEAD", help="NanoTrack's two ONNX files.")
    ] = None,
    as_json: JsonOption = False,
    plot: Annotated[Path | None, typer.Option(help="Draw accuracy against speed to this PNG.")] = None,
) -> None:
    """Measure four-start success and speed on one thread, beside OpenCV's trackers.

    \b
    pitviper bench data/eval
    """
    from pitviper.evaluation import bench as benching
    from pitviper.evaluation import peers
    from pitviper.evaluation.running import AnyTracker

    if plot:
        from pitviper.evaluation.plots import check_plot, plot_speed

        check_plot(plot)
    trackers: dict[str, AnyTracker] = {name: Tracker(name, weights=weights) for name in model or BENCHED}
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

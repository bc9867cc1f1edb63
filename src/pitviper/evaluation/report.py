"""One self-contained HTML page of scores, and its figures as files."""

import base64
import io
from collections.abc import Iterable, Iterator
from pathlib import Path

import jinja2
import matplotlib
import numpy as np
import PIL.Image
from matplotlib.figure import Figure

from pitviper.evaluation import report_figures as figures
from pitviper.evaluation import tables
from pitviper.evaluation.scores import Scores
from pitviper.evaluation.scoring import Benchmark
from pitviper.evaluation.starts import runs_of
from pitviper.storage import replacing

SEQUENCES_SHOWN = 4
PAGE_PX, MARGIN_INCHES = 1800, 0.1


def write_report(benchmark: Benchmark, scores: list[Scores], results: Iterable[Path], folder: Path) -> Path:
    """`scores` are those of the `results` folders. Returns the page's path."""
    folder.mkdir(parents=True, exist_ok=True)
    attributes = tables.by_attribute(scores)

    with matplotlib.rc_context(figures.STYLE):
        plots = {
            tables.spelled(m): _inline(_save(figures.curve_plot(scores, m), folder, m), "png")
            for m in scores[0].curves
        }
        for metric, table in zip(scores[0].metrics, attributes, strict=False):
            _save(figures.table_plot(table), folder, f"{metric}_by_attribute")
        strips = {
            name: _inline(_save(figure, folder, f"frames_{number}"), "jpeg")
            for number, (name, figure) in enumerate(_frame_strips(benchmark, scores, results), 1)
        }
    environment = jinja2.Environment(loader=jinja2.PackageLoader("pitviper", "evaluation"), autoescape=True)
    page = environment.get_template("report.html").render(
        title=benchmark.protocol.title,
        summary=tables.summary(scores),
        plots=plots,
        attributes=attributes,
        strips=strips,
        sequences=tables.by_sequence(scores),
    )
    with replacing(folder / "report.html") as scratch:
        scratch.write_text(page, encoding="utf-8")
    return folder / "report.html"


def _save(figure: Figure, folder: Path, name: str) -> Path:
    """As PDF and PNG, laid out once for both. Returns the PNG's path."""
    figure.draw_without_rendering()
    figure.set_layout_engine(None)
    bounds = figure.get_tightbbox().padded(MARGIN_INCHES)
    for suffix in "pdf", "png":
        figure.savefig(path := folder / f"{name}.{suffix}", bbox_inches=bounds)
    return path


def _inline(path: Path, form: str) -> str:
    encoded = io.BytesIO()
    with PIL.Image.open(path) as picture:
        picture.thumbnail((PAGE_PX, PAGE_PX))
        picture.convert("RGB").save(encoded, form)
    return f"data:image/{form};base64,{base64.b64encode(encoded.getvalue()).decode()}"


def _frame_strips(
    benchmark: Benchmark, scores: list[Scores], results: Iterable[Path]
) -> Iterator[tuple[str, Figure]]:
    """The sequences on which the trackers differ most, or on which a lone tracker does worst."""
    success = np.array([each.per_sequence("success") for each in scores])
    interest = np.ptp(success, axis=0) if len(scores) > 1 else -success[0]
    sequences = [benchmark.dataset.sequences[i] for i in np.argsort(-interest, kind="stable")]
    files = benchmark.find(results)
    for sequence in [each for each in sequences if each.footage][:SEQUENCES_SHOWN]:
        [run] = runs_of(sequence, four_starts=False)
        boxes = {}
        for each in tables.ranked(scores):
            rows, _ = benchmark.labelled_rows(run, files[each.tracker][sequence.name])
            boxes[each.tracker] = np.pad(rows, ((len(run.labels) - len(rows), 0), (0, 0)))
        yield sequence.name, figures.frames_plot(sequence, boxes)

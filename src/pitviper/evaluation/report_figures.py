"""The figures of a report, fit for a paper."""

from collections.abc import Mapping
from typing import Any, Final

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from pitviper.box import Box, Floats, has_area
from pitviper.datasets.sequence import Sequence
from pitviper.evaluation.scores import Scores
from pitviper.evaluation.tables import Table, ranked, spelled
from pitviper.media.frames import Image, Sensor, to_rgb
from pitviper.media.sources import open_source
from pitviper.media.tone import to_8_bit

# Okabe and Ito's colours, which stay apart for colour-blind readers; dashes tell them apart in grey.
COLOURS = ("#D55E00", "#0072B2", "#E69F00", "#CC79A7", "#56B4E9", "#009E73", "#555555")
DASHES: Final = ("-", "--", "-.", ":")
TRUTH_COLOUR = "#00e040"
STYLE: dict[Any, Any] = {"pdf.fonttype": 42, "font.size": 9, "text.parse_math": False, "savefig.dpi": 250}
THRESHOLD_NAMES = {
    "overlap": "Overlap threshold",
    "distance": "Centre error threshold (pixels)",
    "normalized_distance": "Centre error threshold (target sizes)",
}
FRAMES_SHOWN = 5
MIN_SHOWN_SHARE = 0.3  # of a frame's sides


def _line(index: int) -> Line2D:
    return Line2D(
        [], [], color=COLOURS[index % len(COLOURS)], linestyle=DASHES[index % len(DASHES)], linewidth=1.6
    )


def curve_plot(scores: list[Scores], metric: str) -> Figure:
    rule, order = scores[0].protocol.metrics[metric], [each.tracker for each in ranked(scores)]
    figure = Figure((3.6, 3.1), layout="constrained")
    axes = figure.subplots()
    lines, labels = [], []
    for each in ranked(scores, metric):
        lines.append(axes.add_line(_line(order.index(each.tracker))))
        lines[-1].set_data(rule.thresholds, each.curve(metric))
        labels.append(f"[{each[metric]:.3f}] {each.tracker}")
    title = scores[0].protocol.title.partition(" (")[0]
    axes.set(
        xlim=(0, rule.top),
        ylim=(0, 1),
        xlabel=THRESHOLD_NAMES[rule.measure],
        ylabel=spelled(metric),
        title=title,
    )
    axes.grid(linewidth=0.4, alpha=0.5)
    axes.legend(lines, labels, loc="lower left" if rule.measure == "overlap" else "lower right", fontsize=7)
    return figure


def table_plot(table: Table) -> Figure:
    """An attribute table, with each row's best score in bold."""
    figure = Figure((2.4 + 1.1 * (len(table.headings) - 2), 0.5 + 0.2 * len(table.rows)))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    drawn = axes.table(table.rows, colLabels=table.headings, cellLoc="right", loc="center", edges="open")
    drawn.auto_set_column_width(range(len(table.headings)))
    for column in range(len(table.headings)):
        drawn[0, column].visible_edges = "BT"
        drawn[0, column].set_text_props(ha="right")
        drawn[len(table.rows), column].visible_edges = "B"
    for number, row in enumerate(table.rows, 1):
        for column in (c for c in range(2, len(row)) if len(row) > 3 and row[c] == max(row[2:])):
            drawn[number, column].set_text_props(weight="bold")
    axes.set_title(table.title)
    return figure


def frames_plot(sequence: Sequence, boxes: Mapping[str, Floats]) -> Figure:
    """Frames from through a sequence, a row for each sensor. `boxes` has a row for each label."""
    labels = np.unique(np.linspace(0, len(sequence.boxes) - 1, FRAMES_SHOWN).astype(int)).tolist()
    numbers = [label * sequence.label_step for label in labels]
    pictures = {sensor: _frames_at(sequence, sensor, numbers) for sensor in sequence.footage}
    height, width = next(iter(pictures.values()))[0].shape[:2]
    figure = Figure((2.2 * len(labels), 2.2 * height / width * len(pictures) + 0.7), layout="constrained")
    lines = [Line2D([], [], color=TRUTH_COLOUR), *map(_line, range(len(boxes)))]
    for row, (sensor, frames) in zip(
        figure.subplots(len(pictures), len(labels), squeeze=False), pictures.items(), strict=True
    ):
        drawn = [sequence.truth.get(sensor, sequence.boxes), *boxes.values()]
        for axes, label, frame in zip(row, labels, frames, strict=False):
            axes.imshow(frame, extent=(0, width, height, 0))
            for line, track in zip(lines, drawn, strict=True):
                x, y, w, h = np.nan_to_num(track[label])
                axes.add_patch(
                    Rectangle(
                        (x, y), w, h, fill=False, color=line.get_color(), linestyle=line.get_linestyle()
                    )
                )
            _zoom(axes, Box(*drawn[0][label]), width, height)
            axes.text(
                0.02,
                0.97,
                f"#{label * sequence.label_step}",
                color="yellow",
                va="top",
                transform=axes.transAxes,
            )
        for axes in row:
            axes.set_axis_off()
    figure.suptitle(sequence.name)
    figure.legend(
        lines, ["Truth", *(f" {name}" for name in boxes)], loc="outside lower center", ncols=6, frameon=False
    )
    return figure


def _zoom(axes: Axes, target: Box, width: int, height: int) -> None:
    """Close in on a small target, keeping the frame's shape."""
    if has_area(np.array(target)):
        share = min(1, max(MIN_SHOWN_SHARE, 5 * target.w / width, 5 * target.h / height))
        sides = np.array([width, height]) * share
        left, top = np.clip(target.centre - sides / 2, 0, (width, height) - sides)
        axes.set(xlim=(left, left + sides[0]), ylim=(top + sides[1], top))


def _frames_at(sequence: Sequence, sensor: Sensor, numbers: list[int]) -> list[Image]:
    shots = open_source(sequence.footage[sensor]).index()
    return [to_rgb(to_8_bit(shots[number].load())) for number in numbers if number < len(shots)]

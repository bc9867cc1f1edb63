"""Figures that stand alone: the motion histograms, and accuracy against speed."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from pitviper.box import Floats
from pitviper.errors import InputError
from pitviper.evaluation.bench import Measurement
from pitviper.filter.fitting import Fit, density, histogram
from pitviper.storage import check_outputs


def check_plot(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{path}: a plot's name must end in .png, .pdf or .svg")
    check_outputs([path])


def plot_motion(shifts: Floats, fits: Sequence[Fit], path: Path) -> None:
    """DBF Fig. 9: a row for each fit, and a column for each axis."""
    figure = Figure((8, 3 * len(fits)), layout="constrained")
    for (row, axis), axes in np.ndenumerate(figure.subplots(len(fits), 2, squeeze=False)):
        (places, heights), fit = histogram(shifts[:, axis]), fits[row]
        axes.bar(places, heights, places[1] - places[0], color="#b8c4d0")
        fine = np.linspace(places[0], places[-1], 401)
        axes.plot(fine, density(fit.prior, axis, fine), color="#c8401e")
        axes.set_title(
            f"{fit.prior.family.title()}: scale {fit.prior.scale[axis]:.3f}, R² {fit.r_squared[axis]:.2f}"
        )
        axes.set(xlabel=("Shift across, in box widths", "Shift down, in box heights")[axis], ylabel="Density")
    figure.savefig(path, dpi=130)


def plot_speed(measured: Sequence[Measurement], path: Path) -> None:
    """A panel for each set."""
    sets, trackers = (
        list(dict.fromkeys(names)) for names in zip(*((m.set_name, m.tracker) for m in measured), strict=True)
    )
    figure = Figure((1.4 + 2.6 * len(sets), 3), layout="constrained")
    panels = figure.subplots(1, len(sets), sharex=True, sharey=True, squeeze=False)[0]
    for each in measured:
        index, axes = trackers.index(each.tracker), panels[sets.index(each.set_name)]
        axes.plot(
            1000 / each.mean_ms, each.success, "os^Dv<>"[index % 7], color=f"C{index}", label=each.tracker
        )
        axes.set(title=each.set_name, xscale="log", xlabel="Frames a second")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=ScalarFormatter())
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(True, which="both", alpha=0.3)
    panels[0].set_ylabel("Four-start success")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(path, dpi=110)

"""Scores of several trackers side by side, for the terminal, the report and scripts."""

import csv
from pathlib import Path
from typing import NamedTuple

from pitviper.evaluation.scores import Scores
from pitviper.storage import replacing


class Table(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]


def spelled(metric: str) -> str:
    return metric.replace("_", " ").capitalize()


def ranked(scores: list[Scores], metric: str = "success") -> list[Scores]:
    return sorted(scores, key=lambda each: -each[metric])


def summary(scores: list[Scores]) -> Table:
    metrics, count = scores[0].metrics, len(scores[0].sequences)
    rows = [
        [each.tracker, *("{:.3f} ({:.3f}-{:.3f})".format(each[m], *each.interval(m)) for m in metrics)]
        for each in ranked(scores)
    ]
    title = f"{count} sequence{'s' * (count > 1)}, with 95% bootstrap intervals"
    return Table(title, ["Tracker", *map(spelled, metrics)], rows)


def by_attribute(scores: list[Scores]) -> list[Table]:
    """A table for each metric, where the benchmark has attributes."""
    scores, attributes = ranked(scores), scores[0].attributes
    values = {name: [each.among(members) for each in scores] for name, members in attributes.items()}
    return [
        Table(
            f"{spelled(metric)} by attribute",
            ["Attribute", "Sequences", *(each.tracker for each in scores)],
            [
                [name, str(len(attributes[name])), *(f"{v[metric]:.3f}" for v in row)]
                for name, row in values.items()
            ],
        )
        for metric in scores[0].metrics
        if attributes
    ]


def by_sequence(scores: list[Scores]) -> Table:
    columns = {
        f"{s.tracker}: {spelled(m).lower()}": s.per_sequence(m)
        for m in scores[0].metrics
        for s in ranked(scores)
    }
    rows = [
        [name, f"{scores[0].frames[i]:.0f}", *(f"{column[i]:.3f}" for column in columns.values())]
        for i, name in enumerate(scores[0].sequences)
    ]
    return Table("By sequence", ["Sequence", "Frames", *columns], rows)


def write_csv(scores: list[Scores], path: Path) -> None:
    """A row for each tracker's overall, attribute and sequence scores."""
    metrics = scores[0].metrics
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["tracker", "scope", "name", *metrics])
        for each in scores:
            report = each.as_dict()
            scopes = {
                "overall": {"": report},
                "attribute": report["attributes"],
                "sequence": report["sequences"],
            }
            for scope, named in scopes.items():
                for name, values in named.items():
                    writer.writerow(
                        [
                            _as_text(each.tracker),
                            scope,
                            _as_text(name),
                            *(f"{values[m]:.6f}" for m in metrics),
                        ]
                    )


def _as_text(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name

"""A run's report: its scores, confusion matrices and learning curves."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from corpuskit.report.figures import FAULT, INK, MUTED, SENSOR_COLOURS, picture
from corpuskit.report.page import write_page
from corpuskit_recipes.core.recipe import Section
from corpuskit_recipes.runs.folder import CONFIG, Run

_MOST_CELLS_LABELLED = 16
_MOST_FOLDS_DRAWN = 12
_CONFIDENCE_BINS = 8


def write_report(
    run: Run,
    metrics: dict[str, Any],
    predictions: pd.DataFrame,
    history: pd.DataFrame,
    sections: list[Section],
) -> None:
    record, classes = run.record, metrics["classes"]
    trained = [one["name"] for one in record["corpora"] if one["trained"]]
    parts = {"corpus": metrics["corpora"], "language": metrics["languages"]}
    parts = {name: some for name, some in parts.items() if len(some) > 1}
    parts["fold"] = {str(n): fold for n, fold in enumerate(metrics["folds"], 1)}
    several = {
        f"{kind} {name}": scores
        for kind in ("corpus", "fold")
        if len(parts.get(kind, ())) > 1
        for name, scores in list(parts[kind].items())[:_MOST_FOLDS_DRAWN]
    }
    write_page(
        run.report,
        "corpuskit_recipes.runs",
        "run.html",
        title=f"{record['recipe']} on {' and '.join(trained)}",
        record=record,
        metrics=metrics,
        parts=parts,
        config=(run.path / CONFIG).read_text(encoding="utf-8"),
        pooled=picture(_matrices({"All test predictions": metrics}, classes, 4.6)),
        matrices=several and picture(_matrices(several, classes, 3.2)),
        trade_offs=picture(_trade_offs(predictions, classes)),
        curves=len(history) and picture(_curves(history)),
        sections=[(one, one.figure and picture(one.figure)) for one in sections],
    )


def _matrices(scores: dict[str, dict[str, Any]], classes: list[str], inches: float) -> Figure:
    columns = min(3, len(scores))
    rows = -(-len(scores) // columns)
    figure = Figure((inches * columns, 0.95 * inches * rows))
    for place, (name, one) in enumerate(scores.items(), 1):
        ax = figure.add_subplot(rows, columns, place)
        _matrix(ax, np.array(one["confusion"]), classes)
        ax.set_title(f"{name}: UA {one['ua']:.1%}")
    return figure


def _matrix(ax: Axes, counts: np.ndarray[Any, Any], classes: list[str]) -> None:
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    ax.set(xlabel="predicted", ylabel="true")
    if len(classes) > _MOST_CELLS_LABELLED:
        return
    names = [name[:16] for name in classes]
    ax.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(names)), names)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        ax.text(column, row, counts[row, column], ha="center", va="center", color=colour, size=8)


def _trade_offs(predictions: pd.DataFrame, classes: list[str]) -> Figure:
    figure = Figure((9.4, 3.3))
    left, right = figure.subplots(1, 2)
    for name, colour in zip(classes, SENSOR_COLOURS, strict=False):
        hits = predictions["true"].eq(name).groupby(-predictions[f"p_{name}"])
        found, said = hits.sum().cumsum(), hits.size().cumsum()
        if found.iloc[-1]:
            left.step(found / found.iloc[-1], found / said, color=colour, label=name[:16])
    left.set(title="Each class, as its threshold falls", xlabel="recall", ylabel="precision")
    left.legend(loc="upper left", bbox_to_anchor=(1, 1))
    confidence = predictions[[f"p_{name}" for name in classes]].max(axis=1)
    table = pd.DataFrame(
        {"said": confidence, "was": predictions["true"] == predictions["predicted"]}
    )
    means = table.groupby(np.ceil(confidence.rank(pct=True) * _CONFIDENCE_BINS)).mean()
    right.plot([0, 1], [0, 1], color=MUTED, linewidth=1)
    right.plot(means["said"], means["was"], "o-", color=INK)
    right.set(
        title="Calibration", xlabel="probability of the predicted class", ylabel="share right"
    )
    for ax in (left, right):
        ax.set(xlim=(0, 1.02), ylim=(0, 1.02))
    return figure


def _curves(history: pd.DataFrame) -> Figure:
    stages = history.groupby("stage", sort=False)
    figure = Figure((9.4, 2.3 * len(stages)))
    for (stage, rows), (left, right) in zip(
        stages, figure.subplots(len(stages), 2, squeeze=False), strict=True
    ):
        lines = [
            (left, "loss", INK),
            (left, "validation_loss", FAULT),
            (right, "validation_ua", FAULT),
        ]
        for ax, column, colour in lines:
            if column not in rows or rows[column].isna().all():
                continue
            folds = rows.pivot(index="epoch", columns="fold", values=column)
            style = {"linewidth": 1, "alpha": 0.6 if folds.shape[1] > 1 else 1, "markersize": 2}
            first, *_ = ax.plot(folds, "o-", color=colour, **style)
            first.set_label("training" if column == "loss" else "validation")
            ax.set_xlabel("epoch")
            ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        left.set_title(f"{stage}: loss")
        left.legend()
        right.set(title=f"{stage}: validation UA", ylim=(0, 1.02), visible=right.has_data())
        right.yaxis.set_major_formatter(PercentFormatter(1))
    return figure

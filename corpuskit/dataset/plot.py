"""An utterance's streams, one above the other."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from corpuskit.dataset.palate import draw_palate
from corpuskit.formats.sweep import held_positions
from corpuskit.report.figures import INK, SENSOR_COLOURS, styled, waveform

if TYPE_CHECKING:
    from corpuskit.dataset.utterance import Utterance

_AXES = {"x": "forward", "z": "up"}


def plot_streams(utt: Utterance) -> Figure:
    """Audio, EGG, EMA (forward and upward movement) and the video's frames."""
    heights = {"audio": [2.0], "egg": [2.0], "ema": [3.0, 3.0], "video": [0.4]}
    rows = [height for name in utt.streams for height in heights[name]]
    excluded = set(utt.findings.query("severity == 'error'")["stream"])
    with _styled():
        figure = plt.figure(figsize=(10, 1 + 0.62 * sum(rows)))
        axes = iter(
            figure.subplots(len(rows), sharex=True, squeeze=False, height_ratios=rows)[:, 0]
        )
        for name in utt.streams:
            note = "\n(excluded)" * (name in excluded)
            if name == "ema":
                _movement(figure, [next(axes), next(axes)], utt.ema, note)
                continue
            ax = next(axes)
            ax.set_ylabel(("EGG" if name == "egg" else name) + note)
            if name != "video":
                sound = utt.audio if name == "audio" else utt.egg
                waveform(ax, sound["time"].values, sound.values)
            elif video := utt.video:
                ax.vlines(video.times, 0, 1, color=INK, linewidth=0.6)
                ax.set_yticks([])
        labels = utt.labels[["speaker", "emotion"]].dropna()
        figure.axes[0].set_title(" · ".join([utt.id, *labels]), loc="left")
        figure.axes[-1].set_xlabel("time on the microphone's clock (s)")
    return _shown(figure)


def plot_sagittal(utt: Utterance) -> Figure:
    """Each sensor's path, forward against up."""
    position = held_positions(utt.ema)
    with _styled():
        figure, ax = plt.subplots(figsize=(7, 5))
        ax.set_prop_cycle(color=SENSOR_COLOURS)
        paths = (position.sel(axis=axis).values for axis in _AXES)
        # A dot at the start, or a sensor that stands still would not show.
        ax.plot(*paths, ".-", markevery=[0], linewidth=1, label=position["sensor"].values.tolist())
        draw_palate(ax, utt)
        ax.set(xlabel="x, forward (mm)", ylabel="z, up (mm)", title=utt.id, aspect="equal")
        ax.margins(0.05)
        figure.legend(loc="outside right upper")
    return _shown(figure)


def _styled() -> AbstractContextManager[None]:
    # A notebook's backend sets rcParams as it loads. Loaded under our style, those would be undone
    # with it, and none of the notebook's later plots would show.
    plt.switch_backend(plt.get_backend())
    return styled()


def _shown(figure: Figure) -> Figure:
    # A notebook shows the figure that a cell returns; left open, it would show it twice.
    if "inline" in plt.get_backend():
        plt.close(figure)
    return figure


def _movement(figure: Figure, axes: list[Axes], ema: xr.Dataset, note: str) -> None:
    position = held_positions(ema)
    movement = position - position.mean("time")
    for ax, (axis, direction) in zip(axes, _AXES.items(), strict=True):
        ax.set_prop_cycle(color=SENSOR_COLOURS)
        lines = ax.plot(ema["time"].values, movement.sel(axis=axis).values, linewidth=1)
        ax.set_ylabel(f"EMA {axis}, {direction}\n(mm from mean){note}")
    figure.legend(lines, ema["sensor"].values.tolist(), loc="outside right lower")

"""For a finding, the plot that shows its fault."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import blended_transform_factory

from corpuskit.dataset.palate import draw_palate
from corpuskit.dataset.utterance import Utterance
from corpuskit.formats.sweep import held_positions
from corpuskit.report.figures import FAULT, INK, MUTED, SENSOR_COLOURS, picture, styled, waveform
from corpuskit.signals.samples import to_float

_WIDTH = 9.2
_ZOOM_S = 0.03
_MOST_CHANNELS = 4


Canvases = dict[object, tuple[Figure, Any]]
"""Figures to draw on again: making axes and their ticks is half of the time."""


def fault_picture(utt: Utterance, finding: Any, canvases: Canvases) -> str:
    """Draw one row of the findings table. Its check must be in ``DRAWN``."""
    # Fixed margins: a layout engine would draw each of many figures twice.
    with styled(), rc_context({"figure.constrained_layout.use": False}):
        return picture(DRAWN[finding.check](utt, finding, canvases))


def _canvas(
    canvases: Canvases, height: float, rows: int, widths: list[float], **shared: Any
) -> tuple[Figure, Any]:
    if (key := (height, rows, *widths)) in canvases:
        for ax in canvases[key][1].flat:
            for drawn in (*ax.lines, *ax.collections, *filter(None, [ax.get_legend()])):
                drawn.remove()
            ax.relim()
            ax.set_xlim(0, 1, auto=True)
            ax.set_ylim(0, 1, auto=True)
        return canvases[key]
    figure = Figure(figsize=(_WIDTH, height))
    margins = {"left": 0.085, "right": 0.99, "top": 1 - 0.25 / height, "bottom": 0.45 / height}
    grid = {**margins, "wspace": 0.17, "hspace": 0.2, "width_ratios": widths}
    axes = figure.subplots(rows, len(widths), squeeze=False, gridspec_kw=grid, **shared)
    for ax in axes.flat:
        ax.yaxis.set_major_locator(MaxNLocator(2 if rows > 1 else 4))
        ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        # Left to itself, each label lays out its axis's ticks again.
        ax.xaxis.set_label_coords(0.5, -0.27 / (height * ax.get_position().height))
        ax.yaxis.set_label_coords(
            0.022, 0.5, blended_transform_factory(figure.transFigure, ax.transAxes)
        )
    canvases[key] = figure, axes
    return figure, axes


def _sensors(utt: Utterance, finding: Any, canvases: Canvases) -> Figure:
    ema = utt.ema
    figure, ((side, course),) = _canvas(canvases, 2.9, 1, [1, 1.25])
    position = held_positions(ema).values
    draw_palate(side, utt)
    names, time = ema["sensor"].values.tolist(), ema["time"].values
    for i, name in enumerate(names):
        track, faulty = position[:, i], name == finding.sensor
        colour = FAULT if faulty else SENSOR_COLOURS[i % len(SENSOR_COLOURS)]
        style = {"color": colour, "linewidth": 1.3 if faulty else 0.7, "zorder": 2 + faulty}
        side.plot(track[:, 0], track[:, 2], label=name, **style)
        course.plot(
            time,
            _measure(finding.check, ema, i, track),
            **style | ({} if faulty else {"color": MUTED}),
        )
        if faulty and (lost := np.isnan(track[:, 0])).any():
            frame = course.get_xaxis_transform()
            course.fill_between(
                time, 0, 1, where=lost, transform=frame, color=FAULT, alpha=0.2, linewidth=1
            )
    if finding.check in ("erms", "jumping_sensor", "residual"):
        course.axhline(finding.limit, color=FAULT, linestyle="--", linewidth=1)
    box = side.get_subplotspec().get_position(figure)
    side.set_position((box.x0 - 0.015, box.y0, box.width * 0.7, box.height))
    side.set(title="Seen from the side", xlabel="forward (mm)", ylabel="up (mm)")
    side.margins(0.06)
    side.set_aspect("equal", adjustable="datalim")
    if names:
        side.legend(
            side.lines, names, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, handlelength=1
        )
    titles = {"jumping_sensor": "Movement in one frame (mm)", "residual": "Residual of the fit"}
    course.set(
        title=titles.get(finding.check, "Distance from the mean position (mm)"), xlabel="time (s)"
    )
    return figure


def _measure(check: str, ema: xr.Dataset, sensor: int, track: np.ndarray) -> Any:
    if check == "residual":
        return ema["residual"].values[:, sensor]
    if check == "jumping_sensor":
        return np.linalg.norm(np.diff(track, axis=0, prepend=track[:1]), axis=1)
    held = track[~np.isnan(track[:, 0])]
    return np.linalg.norm(track - (held.mean(axis=0) if len(held) else 0), axis=1)


def _sounds(utt: Utterance, finding: Any, canvases: Canvases) -> Figure:
    """Each channel whole, and a few cycles of it where the microphone is loudest."""
    tracks = []
    if "audio" in utt.streams:
        audio = utt.audio
        tracks.append(("microphone", audio["time"].values, audio.values, finding.stream == "audio"))
    if finding.stream == "egg":
        device = utt.channels("egg")
        for i, samples in enumerate(device.values.T[:_MOST_CHANNELS], 1):
            is_egg = i == device.attrs["channel"]
            name = f"{'EGG' if is_egg else 'device'}, ch {i}"
            tracks.append(
                (
                    name,
                    device["time"].values,
                    to_float(samples),
                    is_egg or finding.check == "alignment",
                )
            )
    figure, axes = _canvas(
        canvases, 0.8 + 0.85 * max(len(tracks), 1.6), len(tracks), [2.6, 1], sharex="col"
    )
    _, time, values, _ = tracks[0]
    width = max(1, len(values) // 100)
    energy = np.add.reduceat((values - values.mean()) ** 2, range(0, len(values), width))
    centre = time[min(len(time) - 1, int(energy.argmax()) * width + width // 2)]
    for (whole, zoom), (name, time, values, faulty) in zip(axes, tracks, strict=True):
        colour, near = FAULT if faulty else INK, np.abs(time - centre) < _ZOOM_S / 2
        waveform(whole, time, values, colour=colour)
        whole.set_ylabel(name, fontsize=8)
        zoom.plot((time[near] - centre) * 1e3, values[near], color=colour, linewidth=0.8)
    axes[0, 1].set_title(f"Close up, at {centre:.2f} s")
    axes[-1, 0].set_xlabel("time (s)")
    axes[-1, 1].set_xlabel("ms")
    return figure


def _lengths(utt: Utterance, finding: Any, canvases: Canvases) -> Figure:
    figure, ((sound,), (bars,)) = _canvas({}, 2.3, 2, [1], sharex=True)
    audio = utt.audio
    waveform(sound, audio["time"].values, audio.values)
    sound.set_ylabel("microphone", fontsize=8)
    for name in reversed(utt.streams):
        if name == "video" and (video := utt.video):
            start, length = -video.offset, video.frame_count / video.frame_rate
        else:
            stream = getattr(utt, name)
            start, length = float(stream["time"][0]), len(stream["time"]) / stream.attrs["rate"]
        bars.barh(name, length, 0.6, start, color=FAULT if name == finding.stream else MUTED)
    bars.set_yticks(range(len(utt.streams)), utt.streams[::-1])
    bars.set_xlabel("time (s)")
    return figure


DRAWN: dict[str, Callable[[Utterance, Any, Canvases], Figure]] = {
    **dict.fromkeys(
        ["erms", "dead_sensor", "jumping_sensor", "missing_sensor", "residual"], _sensors
    ),
    **dict.fromkeys(["egg_absent", "egg_unstable", "egg_clipped", "swapped_channels"], _sounds),
    **dict.fromkeys(["alignment", "silent_audio", "clipped_audio"], _sounds),
    "length": _lengths,
}

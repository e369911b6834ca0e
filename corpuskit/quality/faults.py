"""For a finding, the plot that shows its fault."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from corpuskit.dataset.utterance import Utterance
from corpuskit.formats.sweep import where_held
from corpuskit.report.drawing import DARK, Drawing, Limits, Panel, limits_of, named, ticks
from corpuskit.report.figures import FAULT, INK, MUTED, SENSOR_COLOURS, extremes, label
from corpuskit.signals.runs import runs
from corpuskit.signals.samples import to_float

_ZOOM_S = 0.03
_MOST_CHANNELS = 4
_MOST_PATH_FRAMES, _MOST_GAPS = 2000, 400
_TITLES = {"jumping_sensor": "Movement in one frame (mm)", "residual": "Residual of the fit"}


def _sensors(utt: Utterance, finding: Any) -> Drawing:
    ema, palate = utt.ema, np.zeros((0, 3)) if utt.palate is None else utt.palate.values
    position, time = where_held(ema["position"].values), ema["time"].values
    names = ema["sensor"].values.tolist()
    page = Drawing(max(215, 36 + 12 * len(names)))
    bottom = page.height - 35
    forward, up = (limits_of(position[..., i], palate[:, i], margin=0.06) for i in (0, 2))
    side = page.panel((56, 22, 270, bottom), *_to_one_scale(forward, up, 214 / (bottom - 22)))
    courses = [_measure(finding.check, ema, i, position[:, i]) for i in range(len(names))]
    limit = finding.limit if finding.check in ("erms", "jumping_sensor", "residual") else np.nan
    course = page.panel(
        (430, 22, 742, bottom), limits_of(time, margin=0.01), limits_of(*courses, limit)
    )
    if len(palate):
        side.line(palate[:, 0], palate[:, 2], DARK, 1.8)
        page.key(276, 28 + 12 * len(names), "palate", DARK, "line")
    for i in sorted(range(len(names)), key=lambda i: names[i] == finding.sensor):
        track, faulty = position[:, i], names[i] == finding.sensor
        colour = FAULT if faulty else SENSOR_COLOURS[i % len(SENSOR_COLOURS)]
        path, width = track[:: 1 + len(track) // _MOST_PATH_FRAMES], 1.3 if faulty else 0.7
        side.line(path[:, 0], path[:, 2], colour, width)
        course.signal(time, courses[i], FAULT if faulty else MUTED, width)
        page.key(276, 28 + 12 * i, label(names[i]), colour, "line")
        if faulty and (lost := np.isnan(track[:, 0])).any():
            _shade(course, time, lost)
    course.line(course.x, limit, FAULT, 1, stroke_dasharray="40 20")
    side.frame(
        "Seen from the side", ("forward (mm)", ticks(side.x, 5)), ("up (mm)", ticks(side.y, 4))
    )
    title = _TITLES.get(finding.check, "Distance from the mean position (mm)")
    course.frame(title, ("time (s)", ticks(course.x)), ("", ticks(course.y, 4)))
    return page


def _shade(ax: Panel, time: np.ndarray, lost: np.ndarray) -> None:
    starts, _, some = extremes(time, lost, min(len(time), _MOST_GAPS))
    edges = np.append(starts, time[-1])
    for gap in runs(some):
        ax.box((edges[gap.start], edges[gap.stop]), ax.y, FAULT, stroke=FAULT, opacity=0.2)


def _to_one_scale(x: Limits, y: Limits, aspect: float) -> tuple[Limits, Limits]:
    """Widen one of them, so that a millimetre is as long across as it is up."""
    half, across, up = max((x[1] - x[0]) / aspect, y[1] - y[0]) / 2, sum(x) / 2, sum(y) / 2
    return (across - aspect * half, across + aspect * half), (up - half, up + half)


def _measure(check: str, ema: xr.Dataset, sensor: int, track: np.ndarray) -> Any:
    if check == "residual":
        return ema["residual"].values[:, sensor]
    if check == "jumping_sensor":
        return np.linalg.norm(np.diff(track, axis=0, prepend=track[:1]), axis=1)
    held = track[~np.isnan(track[:, 0])]
    return np.linalg.norm(track - (held.mean(axis=0) if len(held) else 0), axis=1)


def _sounds(utt: Utterance, finding: Any) -> Drawing:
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
            faulty = is_egg or finding.check == "alignment"
            tracks.append((name, device["time"].values, to_float(samples), faulty))
    _, time, values, _ = tracks[0]
    width = max(1, len(values) // 100)
    energy = np.add.reduceat((values - values.mean()) ** 2, range(0, len(values), width))
    centre = time[min(len(time) - 1, int(energy.argmax()) * width + width // 2)]
    step = 68 if len(tracks) > 1 else 108
    page, ms = Drawing(47 + step * len(tracks)), (-500 * _ZOOM_S, 500 * _ZOOM_S)
    seconds = limits_of(*(time for _, time, _, _ in tracks), margin=0.01)
    for row, (name, time, values, faulty) in enumerate(tracks):
        top, last, colour = 22 + step * row, row == len(tracks) - 1, FAULT if faulty else INK
        whole = page.panel((62, top, 515, top + step - 11), seconds, limits_of(values))
        whole.signal(time, values, colour)
        across = ("time (s)", ticks(seconds)) if last else ("", {})
        whole.frame("", across, (name, ticks(whole.y, 3)))
        near = slice(*time.searchsorted([centre - _ZOOM_S / 2, centre + _ZOOM_S / 2]))
        zoom = page.panel((570, top, 742, top + step - 11), ms, limits_of(values[near]))
        zoom.signal((time[near] - centre) * 1e3, values[near], colour)
        title = "" if row else f"Close up, at {centre:.2f} s"
        zoom.frame(title, ("ms", ticks(ms, 4)) if last else ("", {}), ("", ticks(zoom.y, 3)))
    return page


def _lengths(utt: Utterance, finding: Any) -> Drawing:
    spans, audio = {}, utt.audio
    for name in utt.streams:
        if name == "video" and (video := utt.video):
            start, length = -video.offset, video.frame_count / video.frame_rate
        else:
            stream = getattr(utt, name)
            start, length = float(stream["time"][0]), len(stream["time"]) / stream.attrs["rate"]
        spans[name] = (start, start + length)
    page, seconds = Drawing(172), limits_of(*spans.values(), margin=0.01)
    sound = page.panel((62, 8, 742, 68), seconds, limits_of(audio.values))
    sound.signal(audio["time"].values, audio.values, INK)
    sound.frame("", ("", {}), ("microphone", ticks(sound.y, 3)))
    bars = page.panel((62, 78, 742, 138), seconds, (len(spans) - 0.5, -0.5))
    for row, (name, span) in enumerate(spans.items()):
        bars.box(span, (row - 0.3, row + 0.3), FAULT if name == finding.stream else MUTED)
    bars.frame("", ("time (s)", ticks(seconds)), ("", named(list(spans))))
    return page


DRAWN: dict[str, Callable[[Utterance, Any], Drawing]] = {
    **dict.fromkeys(
        ["erms", "dead_sensor", "jumping_sensor", "missing_sensor", "residual"], _sensors
    ),
    **dict.fromkeys(["egg_absent", "egg_unstable", "egg_clipped", "swapped_channels"], _sounds),
    **dict.fromkeys(["alignment", "silent_audio", "clipped_audio"], _sounds),
    "length": _lengths,
}

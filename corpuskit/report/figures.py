"""One look for every figure, without touching matplotlib's global settings."""

from __future__ import annotations

import base64
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

__all__ = [
    "FAULT",
    "INK",
    "MUTED",
    "SENSOR_COLOURS",
    "colours",
    "data_url",
    "label",
    "picture",
    "styled",
    "svg",
    "waveform",
]

INK, MUTED, FAULT = "#2b5d8a", "#9aa5b1", "#c2362b"
SENSOR_COLOURS = (
    *("#0072b2", "#56b4e9", "#009e73", "#8fbf4d", "#7b4fa3", "#cc79a7", "#e69f00"),
    *("#5c5c5c", "#8c564b", "#17becf", "#bcbd22", "#aec7e8"),
)

_COLUMNS = 1200
_COLOURS = [SENSOR_COLOURS[i] for i in (6, 0, 2, 5, 1, 4, 7, 3, 8, 9, 10, 11)]
_CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Zen Hei"),
    *("Microsoft YaHei", "Malgun Gothic", "PingFang SC", "Arial Unicode MS"),
)
_STYLE: Any = {
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # Placing it automatically lays every axis out again.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#7b8794",
    "axes.xmargin": 0.01,
    "legend.frameon": False,
    "text.parse_math": False,  # A $ in a user's label stays a $.
    "svg.fonttype": "none",  # Text stays editable, and the reader's fonts cover any script.
    "svg.hashsalt": "corpuskit",
}


@contextmanager
def styled() -> Iterator[None]:
    """Draw in the project's style."""
    installed = set(font_manager.get_font_names())
    cjk = [one for one in _CJK_FONTS if one in installed]
    fonts: Any = {"font.family": ["DejaVu Sans", *cjk, "sans-serif"]}
    with mpl.rc_context(_STYLE | fonts):
        yield


def label(text: str, most: int = 16) -> str:
    """Short enough for its place, and without characters that XML forbids."""
    text = re.sub(r"[\x00-\x1f\ufffe\uffff]", " ", text)
    return text if len(text) <= most else f"{text[: most - 1]}\u2026"


def colours(emotions: Sequence[str]) -> dict[str, str]:
    """For up to twelve groups."""
    return dict(zip(emotions, _COLOURS, strict=False))


def waveform(ax: Axes, time: NDArray[Any], values: NDArray[Any], *, colour: str = INK) -> None:
    """A signal; if it has far more samples than pixels, the band between its extremes."""
    if len(values) < 8 * _COLUMNS:
        ax.plot(time, values, color=colour, linewidth=0.8)
        return
    edges = np.linspace(0, len(values), _COLUMNS, endpoint=False).astype(int)
    low, high = np.minimum.reduceat(values, edges), np.maximum.reduceat(values, edges)
    ax.fill_between(time[edges], low, high, color=colour, linewidth=0.5)


def data_url(data: bytes, kind: str) -> str:
    """Bytes as an address, so that a page needs no other file."""
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def picture(figure: Figure, *, dpi: int = 110) -> str:
    """A figure as an address for ``<img>``."""
    data = _saved(figure, format="webp", dpi=dpi, pil_kwargs={"quality": 85, "method": 1})
    return data_url(data, "image/webp")


def svg(figure: Figure) -> bytes:
    """A figure as an SVG file. What was drawn with ``rasterized=True`` is at 200 dpi."""
    return _saved(figure, format="svg", dpi=200, metadata={"Date": None, "Creator": None})


def _saved(figure: Figure, **options: Any) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, **options)
    return buffer.getvalue()

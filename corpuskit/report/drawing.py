"""Plain charts as SVG text. matplotlib takes longer over them than the work that they report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from corpuskit.report.figures import data_url, extremes

__all__ = [
    "DARK",
    "FAINT",
    "FRAME",
    "WIDTH",
    "Drawing",
    "Limits",
    "Panel",
    "limits_of",
    "named",
    "shares",
    "ticks",
]

WIDTH = 750
"""In points, like every length here."""
DARK, FRAME, FAINT = "#1f2933", "#7b8794", "#d9dee3"

_MOST_DOTS = 3000

Limits = tuple[float, float]
Ticks = Mapping[float, str]


class Drawing:
    """A page, whose origin is at its top left. Styles are SVG's attributes, with _ for -."""

    def __init__(self, height: int) -> None:
        self.height = height
        self._parts: list[str] = []

    def text(
        self, x: float, y: float, text: str, anchor: str = "middle", turn: float = 0, **style: Any
    ) -> None:
        """``y`` is the middle of its height."""
        place = f"translate({x:.1f} {y:.1f}) rotate({turn:.0f})"
        about = _attributes(transform=place, y=3.2, text_anchor=anchor, **style)
        self._parts.append(f"<text {about}>{escape(text)}</text>")

    def line(
        self, x: ArrayLike, y: ArrayLike, stroke: str = "none", width: float = 0.8, **style: Any
    ) -> None:
        """It is broken where a value is NaN. With ``fill``, a shape."""
        points, path = _points(x, y), ""
        for run in _unbroken(points[:, 0]):
            # As steps in whole tenths, which is half the text.
            steps = np.diff(np.rint(10 * points[run]).astype(int), axis=0, prepend=0)
            moves = steps[1:][steps[1:].any(axis=1)].ravel().tolist() or [0, 0]
            path += f"M{steps[0, 0]} {steps[0, 1]}l{' '.join(map(str, moves))}".replace(" -", "-")
        own = {"fill": "none", "stroke": stroke, "stroke_width": f"{10 * width:g}"}
        self._parts.append(f"<path {_attributes(d=path, transform='scale(.1)', **own | style)}/>")

    def dots(
        self, x: ArrayLike, y: ArrayLike, fill: str, size: float, opacity: float = 0.7
    ) -> None:
        points = _points(x, y)
        points = points[~np.isnan(points[:, 0])]
        if len(points) > _MOST_DOTS:  # Those that another would hide are left out.
            points = points[np.unique(np.rint(points / size) @ (1, 1j), return_index=True)[1]]
        dots = (f'<circle cx="{a:.1f}" cy="{b:.1f}" r="{size / 2}"/>' for a, b in points.tolist())
        self._parts.append(f"<g {_attributes(fill=fill, fill_opacity=opacity)}>{''.join(dots)}</g>")

    def key(self, x: float, y: float, name: str, colour: str, mark: str = "dot") -> float:
        """One entry of a legend: a "dot", "bar" or "line". Returns where a next one can start."""
        if mark == "dot":
            self.dots(x + 8, y, colour, 6.5, 1)
        else:
            self.line([x, x + 16], y, colour, 7 if mark == "bar" else 1.3)
        self.text(x + 22, y, name, "start")
        return x + 44 + 5 * len(name)

    def panel(self, box: tuple[float, float, float, float], x: Limits, y: Limits) -> Panel:
        """``box`` is its left, top, right and bottom. ``y`` runs from the bottom up."""
        return Panel(self, *box, x, y)

    def svg(self) -> bytes:
        size = f'width="{WIDTH}pt" height="{self.height}pt" viewBox="0 0 {WIDTH} {self.height}"'
        font = (
            'font-family="DejaVu Sans, Verdana, sans-serif" font-size="9" stroke-linejoin="round"'
        )
        head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
        paper = '<rect width="100%" height="100%" fill="white"/>'
        return "\n".join([head, paper, *self._parts, "</svg>\n"]).encode()

    def address(self) -> str:
        """For ``<img>``."""
        return data_url(self.svg(), "image/svg+xml")


@dataclass(frozen=True)
class Panel:
    """A pair of axes on a page. Its methods take the data's own units."""

    page: Drawing
    left: float
    top: float
    right: float
    bottom: float
    x: Limits
    y: Limits

    def at(self, x: ArrayLike, y: ArrayLike) -> tuple[Any, Any]:
        """On the page. What lies beyond the limits is put on them."""
        across = np.interp(shares(x, self.x), (0, 1), (self.left, self.right))
        return across, np.interp(shares(y, self.y), (0, 1), (self.bottom, self.top))

    def line(self, x: ArrayLike, y: ArrayLike, *look: Any, **style: Any) -> None:
        self.page.line(*self.at(x, y), *look, **style)

    def signal(
        self, time: NDArray[Any], values: NDArray[Any], colour: str, width: float = 0.8
    ) -> None:
        """A line; if it has far more samples than there is room for, the band of its extremes."""
        if len(values) <= 4 * (columns := round(1.5 * (self.right - self.left))):
            self.line(time, values, colour, width)
            return
        starts, low, high = extremes(time, values, columns)
        for run in _unbroken(low):
            around = np.r_[starts[run], starts[run][::-1]], np.r_[low[run], high[run][::-1]]
            self.line(*around, colour, width / 1.5, fill=colour)

    def box(self, x: Limits, y: Limits, fill: str, **style: Any) -> None:
        self.line(np.take(x, [0, 1, 1, 0, 0]), np.take(y, [0, 0, 1, 1, 0]), fill=fill, **style)

    def dots(self, x: ArrayLike, y: ArrayLike, *look: Any) -> None:
        self.page.dots(*self.at(x, y), *look)

    def frame(
        self, title: str, x: tuple[str, Ticks], y: tuple[str, Ticks], *, shared: bool = False
    ) -> None:
        """Each axis has a name and ticks. A ``shared`` y is named only on the panel before."""
        page, left, bottom = self.page, self.left, self.bottom
        page.line([left, left, self.right], [self.top, bottom, bottom], FRAME)
        page.text(left, self.top - 10, title, "start", font_size=10)
        page.text((left + self.right) / 2, bottom + 25, x[0])
        for place, text in zip(self.at(list(x[1]), 0)[0], x[1].values(), strict=True):
            page.line(place, [bottom, bottom + 3.5], DARK)
            page.text(place, bottom + 11.5, text)
        for place, text in zip(self.at(0, list(y[1]))[1], y[1].values(), strict=True):
            page.line([left - 3.5, left], place, DARK)
            if not shared:
                page.text(left - 7, place, text, "end")
        if not shared:
            beside = max(7, left - 14 - 5.7 * max([4, *map(len, y[1].values())]))
            page.text(beside, (self.top + bottom) / 2, y[0], turn=-90)


def shares(values: ArrayLike, limits: Limits) -> Any:
    """From 0 at the first limit to 1 at the second."""
    return (np.asarray(values, float) - limits[0]) / (limits[1] - limits[0])


def limits_of(*values: ArrayLike, margin: float = 0.05) -> Limits:
    """Those that hold all the finite values, with a share of their range to spare."""
    held = [some[np.isfinite(some)] for some in map(np.ravel, values)]
    ends = [float(end) for some in held if len(some) for end in (some.min(), some.max())] or [0]
    low, high = min(ends), max(ends)
    spare = margin * (high - low) if high - low > 1e-9 * abs(high) else 0.05 * abs(high) or 1
    return low - spare, high + spare


def ticks(limits: Limits, most: int = 7, *, percent: bool = False) -> Ticks:
    """Round numbers between the limits."""
    low, high = sorted(limit * (100 if percent else 1) for limit in limits)
    power = int(np.floor(np.log10((high - low) / most)))
    choices = [
        (step, step * np.arange(np.ceil(low / step - 1e-9), high / step + 1e-9))
        for step in np.array([1, 2, 5, 10]) * 10.0**power
    ]
    enough = [(step, values) for step, values in choices if len(values) > 1]
    step, values = next((one for one in enough if len(one[1]) <= most + 1), enough[-1])
    places = max(0, -int(np.floor(np.log10(step) + 1e-9)))
    form = f"z.{places}f" if abs(power) < 6 else "z.3g"
    texts = (f"{value:{form}}{'%' * percent}".replace("-", "\u2212") for value in values)
    return dict(zip(values / (100 if percent else 1), texts, strict=True))


def named(names: Sequence[str]) -> Ticks:
    """Ticks at 0, 1, 2 and so on."""
    return dict(enumerate(names))


def _points(x: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
    """Both of a pair are NaN if either is not finite."""
    points = np.column_stack([np.ravel(one) for one in np.broadcast_arrays(x, y)])
    return np.where(np.isfinite(points).all(axis=1, keepdims=True), points, np.nan)


def _unbroken(values: NDArray[Any]) -> list[slice]:
    edges = np.flatnonzero(np.diff(np.concatenate([[True], np.isnan(values), [True]])))
    return list(map(slice, edges[::2], edges[1::2]))


def _attributes(**style: Any) -> str:
    return " ".join(f'{name.replace("_", "-")}="{value}"' for name, value in style.items())

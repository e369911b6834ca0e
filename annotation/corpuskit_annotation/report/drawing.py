"""Charts as SVG text. Importing matplotlib and drawing with it took as long as all the rest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

WIDTH = 750
"""In points, like every length here."""
DARK, FRAME, FAINT = "#1f2933", "#7b8794", "#d9dee3"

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
        """With ``fill``, a shape."""
        points = " ".join(f"{a:.1f},{b:.1f}" for a, b in _finite(x, y))
        about = _attributes(**{"fill": "none", "stroke": stroke, "stroke_width": width} | style)
        self._parts.append(f'<polyline points="{points}" {about}/>')

    def dots(
        self, x: ArrayLike, y: ArrayLike, fill: str, size: float, opacity: float = 0.7
    ) -> None:
        dots = (f'<circle cx="{a:.1f}" cy="{b:.1f}" r="{size / 2}"/>' for a, b in _finite(x, y))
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
        font = 'font-family="DejaVu Sans, Verdana, sans-serif" font-size="9"'
        head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
        paper = '<rect width="100%" height="100%" fill="white"/>'
        return "\n".join([head, paper, *self._parts, "</svg>\n"]).encode()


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
            beside = left - 16 - 5.7 * max(map(len, y[1].values()), default=0)
            page.text(beside, (self.top + bottom) / 2, y[0], turn=-90)


def shares(values: ArrayLike, limits: Limits) -> Any:
    """From 0 at the first limit to 1 at the second."""
    return (np.asarray(values, float) - limits[0]) / (limits[1] - limits[0])


def ticks(limits: Limits, most: int = 7, *, percent: bool = False) -> Ticks:
    """Round numbers between the limits."""
    low, high = sorted(limit * (100 if percent else 1) for limit in limits)
    power = int(np.floor(np.log10((high - low) / most)))
    for step in (one * 10.0**power for one in (1, 2, 5, 10)):
        values = step * np.arange(np.ceil(low / step - 1e-9), high / step + 1e-9)
        if len(values) <= most + 1:
            break
    places = max(0, -int(np.floor(np.log10(step) + 1e-9)))
    texts = (f"{value:z.{places}f}{'%' * percent}".replace("-", "\u2212") for value in values)
    return dict(zip(values / (100 if percent else 1), texts, strict=True))


def named(names: Sequence[str]) -> Ticks:
    """Ticks at 0, 1, 2 and so on."""
    return dict(enumerate(names))


def _finite(x: ArrayLike, y: ArrayLike) -> list[list[float]]:
    points = np.column_stack([np.ravel(one) for one in np.broadcast_arrays(x, y)])
    return list(points[np.isfinite(points).all(axis=1)].tolist())


def _attributes(**style: Any) -> str:
    return " ".join(f'{name.replace("_", "-")}="{value}"' for name, value in style.items())

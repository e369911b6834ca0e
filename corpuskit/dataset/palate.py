"""The palate: its outline from a sweep along it, and that outline in plots."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from corpuskit.signals.rigid import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from corpuskit.dataset.utterance import Utterance


def outline_of(track: Floats) -> Floats:
    """The highest point in each millimetre from back to front: the probe is often below it."""
    track = track[~np.isnan(track).any(axis=1)]
    track = track[np.argsort(-track[:, 2])]
    return track[np.unique(np.floor(track[:, 0]), return_index=True)[1]]


def draw_palate(ax: Axes, utt: Utterance) -> None:
    if (palate := utt.palate) is not None:
        ax.plot(*palate.values[:, ::2].T, color="#1f2933", linewidth=1.8, label="palate")

"""The result of aligning two devices. Apart from the search, so that reading one needs no FFT."""

from __future__ import annotations

from dataclasses import dataclass

__all__ = ["Alignment"]


@dataclass(frozen=True)
class Alignment:
    """A sound at microphone time ``t`` is at ``t * (1 + drift) + offset`` on the other device."""

    offset: float
    """Seconds. NaN unless ``ok``."""
    drift: float
    inverted: bool | None
    """Whether the other device's polarity is opposite to the microphone's. None when unclear."""
    confidence: float
    """From 0 to 1. Unrelated sounds stay under 0.5."""
    ok: bool

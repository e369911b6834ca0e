"""Find takes by their sound in a file that holds many: an EGG device's, or a camera's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache

from corpuskit.errors import FileError
from corpuskit.ingest.layout import Layout
from corpuskit.ingest.recordings import WHOLE_S, microphone, read_recording
from corpuskit.ingest.take import SourceFile, Take
from corpuskit.signals.align import Match, confirmed
from corpuskit.signals.scan import PROBE_S, Probe, scan
from corpuskit.signals.sound import Sound
from corpuskit.signals.track import Source, loud_pieces

MARGIN_S = 0.1
"""Of a shared file, this much before and after an utterance belongs to it."""

# A weaker match stands only if the rest of the file holds no better one, and no other take
# has that stretch.
_SURE = 0.85


class Microphones:
    """The takes' sounds. Keeps a probe of each, and the samples of only the last few files."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._file = lru_cache(2)(self._read)
        self._probes: dict[str, Probe | None] = {}

    def _read(self, file: SourceFile) -> Source:
        return microphone(read_recording("audio", file, self._layout), self._layout)

    def sound(self, take: Take) -> tuple[Sound, float] | None:
        """The take's sound and 0; of a long take, a loud piece and where in the take it starts."""
        if "audio" not in take.files:
            return None
        try:
            whole = self._file(take.files["audio"])
            if take.cut:
                start, stop = take.cut
                return whole.between(start, min(stop, start + WHOLE_S))[0], 0.0
            return (whole, 0.0) if isinstance(whole, Sound) else loud_pieces(whole, PROBE_S)[0]
        except FileError:
            return None  # Reading the take will name the cause.

    def found_in(
        self, channels: Sequence[Source], takes: list[Take], claimed: list[tuple[float, float]]
    ) -> Iterator[tuple[Take, Match, float]]:
        """Each take that the file holds, with its match and the length of what was matched.

        Channels are tried in their order, each for the takes that are still missing. ``claimed``
        has the stretches that other takes are known to have, and gains those found.
        """
        for take in takes if channels else ():
            if take.id not in self._probes:
                heard = self.sound(take)
                self._probes[take.id] = (
                    Probe(heard[0]) if heard and heard[0].duration > 0.1 else None
                )
        probes = {i: probe for i, take in enumerate(takes) if (probe := self._probes.get(take.id))}
        for channel in channels:
            best: dict[int, tuple[Match, float]] = {}
            for i, offset in scan(probes, channel):
                if (heard := self.sound(takes[i])) and (
                    found := confirmed(heard[0], channel, offset)
                ).ok:
                    if i not in best or found.confidence > best[i][0].confidence:
                        best[i] = found.later(-heard[1]), heard[0].duration
                    if found.confidence >= _SURE:
                        del probes[i]
            for i, (found, length) in sorted(best.items(), key=lambda one: -one[1][0].confidence):
                start, stop = found.offset + MARGIN_S, found.offset + length - MARGIN_S
                clash = any(start < other[1] and other[0] < stop for other in claimed)
                if found.confidence >= _SURE or takes[i].cut or not clash:
                    claimed.append((start, stop))
                    probes.pop(i, None)
                    yield takes[i], found, length

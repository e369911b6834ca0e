"""Source files as recordings, and recordings as sounds."""

from __future__ import annotations

import json
from functools import partial

import numpy as np
from numpy.typing import NDArray

from corpuskit.errors import FileError
from corpuskit.formats import mview
from corpuskit.formats.audio import read_audio
from corpuskit.formats.blocks import Samples
from corpuskit.formats.ema import open_sweep
from corpuskit.ingest.channels import audio_channel, split_channels
from corpuskit.ingest.layout import Layout
from corpuskit.ingest.take import SourceFile
from corpuskit.signals.samples import to_float
from corpuskit.signals.sound import Sound
from corpuskit.signals.track import Source, Track, loud_pieces
from corpuskit.store.shard import Recording

WHOLE_S = 240.0
"""A longer sound is aligned piece by piece, and screened on an excerpt."""

_EXCERPT_PIECE_S = 10.0


def read_recording(stream: str, file: SourceFile, layout: Layout) -> Recording:
    """Read a file of audio, EGG or EMA."""
    if stream == "ema":
        values, about = open_sweep(file.path, rate=layout.ema.rate)
        return Recording(
            stream, values, about.rate, " ".join(about.columns), json.dumps(about.header)
        )
    in_mat = file.name.lower().endswith(".mat")
    samples, rate = mview.read_sound(file.path, stream) if in_mat else read_audio(file.path)
    if stream == "audio" and (layout.audio.channel or 1) > samples.shape[1]:
        cause = f"the layout says channel {layout.audio.channel}, but it has {samples.shape[1]}."
        raise FileError(file.path, cause)
    return Recording(stream, samples, float(rate))


def tracks(samples: Samples, rate: float) -> list[Track]:
    """Each channel, unread."""

    def read(channel: int, part: slice) -> NDArray[np.float32]:
        return to_float(samples[part][:, channel])

    return [Track(partial(read, i), len(samples), rate) for i in range(samples.shape[1])]


def sources(samples: Samples, rate: float) -> list[Source]:
    """Each channel: held if the recording is short, else unread."""
    if len(samples) > WHOLE_S * rate:
        return [*tracks(samples, rate)]
    return [*split_channels(samples[:], rate)]


def excerpt_spans(source: Source) -> list[tuple[float, float]]:
    """Loud stretches from all over a long sound, in their order."""
    pieces = loud_pieces(source, _EXCERPT_PIECE_S)
    return sorted((start, start + piece.duration) for piece, start in pieces)


def excerpt(source: Source, spans: list[tuple[float, float]]) -> Sound:
    parts = [source.between(*span)[0].samples for span in spans]
    return Sound(np.concatenate(parts), source.rate)


def sampled(channels: list[Source]) -> list[Sound]:
    """The channels if they are short, else one excerpt of each."""
    if held := [one for one in channels if isinstance(one, Sound)]:
        return held
    spans = excerpt_spans(channels[0])
    return [excerpt(one, spans) for one in channels]


def microphone(recording: Recording, layout: Layout) -> Source:
    """The microphone's channel of a whole recording."""
    channels = sources(recording.samples, recording.rate)
    if len(channels) == 1:
        return channels[0]
    index = audio_channel(sampled(channels), layout.audio.channel, with_egg=False)
    return channels[min(index, len(channels) - 1)]

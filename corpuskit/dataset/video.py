"""References to video, and finding the files again after they move."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from corpuskit.errors import UsageError
from corpuskit.formats.video import SUFFIXES, VideoFile, fingerprint
from corpuskit.store.manifest import Manifest
from corpuskit.store.writer import writing
from corpuskit.timebase import Clock

__all__ = ["Video"]


@dataclass(frozen=True)
class Video(VideoFile):
    """A video file, which stays where it is."""

    path: Path
    offset: float
    """Microphone time ``t`` is ``t * (1 + drift) + offset`` after the video's first frame."""
    frames: range
    """The frames of the utterance, or of its span after ``between``."""
    drift: float = 0.0

    @property
    def times(self) -> NDArray[np.float64]:
        """The microphone time of each of ``frames``."""
        clock = Clock(self.frame_rate, self.offset, self.drift)
        return clock.times(self.frames.start, self.frames.stop)


def relink(corpus: Path, folder: Path) -> Manifest:
    """Point each reference at the file under ``folder`` that has its contents, by any name."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.")
    with writing(corpus) as writer:
        videos = writer.table("videos")
        sizes = set(videos["size"])
        files = (
            path for path in sorted(folder.resolve().rglob("*")) if path.suffix.lower() in SUFFIXES
        )
        found = {fingerprint(p): str(p) for p in files if p.is_file() and p.stat().st_size in sizes}
        if not videos["recording"].isin(found).any():
            raise UsageError(f"None of the corpus's {len(videos):,} videos is under {folder}.")
        paths = videos["recording"].map(found).fillna(videos["path"])
        writer.commit({"videos": videos.assign(path=paths)})
        return writer.manifest

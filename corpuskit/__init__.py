"""Synchronized, screened corpora from EMA, EGG, microphone and video recordings."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from corpuskit.dataset.corpus import Corpus, corpora, load
from corpuskit.errors import CorpuskitError
from corpuskit.lazy import imported

if TYPE_CHECKING:
    from corpuskit.cluster import on_cluster
    from corpuskit.dataset.utterance import Utterance
    from corpuskit.export.run import export_corpus
    from corpuskit.formats.ema import read_ema
    from corpuskit.formats.tiers import read_tiers
    from corpuskit.ingest.prepare import prepare_ema, unprepare_ema
    from corpuskit.ingest.run import check_folder, ingest_folder
    from corpuskit.measures.acoustics import formants, intensity, pitch, voice_quality
    from corpuskit.measures.comparison.run import compare_formants
    from corpuskit.measures.features import Frames, features
    from corpuskit.measures.glottal import egg_cycles, egg_summary, egg_waveform
    from corpuskit.measures.kinematics import gestures, kinematics
    from corpuskit.measures.vowel_space import normalise_formants, vowel_space_area
    from corpuskit.quality.page import write_report
    from corpuskit.signals.align import align
    from corpuskit.signals.alignment import Alignment
    from corpuskit.store.verify import verify
    from corpuskit.upkeep.reclaim import reclaim, reclaim_caches
    from corpuskit.upkeep.removal import readmit_speaker, remove_speaker

__all__ = [
    "Alignment",
    "Corpus",
    "CorpuskitError",
    "Frames",
    "Utterance",
    "align",
    "check_folder",
    "compare_formants",
    "corpora",
    "egg_cycles",
    "egg_summary",
    "egg_waveform",
    "export_corpus",
    "features",
    "formants",
    "gestures",
    "ingest_folder",
    "intensity",
    "kinematics",
    "load",
    "normalise_formants",
    "on_cluster",
    "pitch",
    "prepare_ema",
    "read_ema",
    "read_tiers",
    "readmit_speaker",
    "reclaim",
    "reclaim_caches",
    "remove_speaker",
    "unprepare_ema",
    "verify",
    "voice_quality",
    "vowel_space_area",
    "write_report",
]

_MODULES = {
    "cluster": ("on_cluster",),
    "dataset.utterance": ("Utterance",),
    "export.run": ("export_corpus",),
    "formats.ema": ("read_ema",),
    "formats.tiers": ("read_tiers",),
    "ingest.prepare": ("prepare_ema", "unprepare_ema"),
    "ingest.run": ("check_folder", "ingest_folder"),
    "measures.acoustics": ("formants", "intensity", "pitch", "voice_quality"),
    "measures.comparison.run": ("compare_formants",),
    "measures.features": ("Frames", "features"),
    "measures.glottal": ("egg_cycles", "egg_summary", "egg_waveform"),
    "measures.kinematics": ("gestures", "kinematics"),
    "measures.vowel_space": ("normalise_formants", "vowel_space_area"),
    "quality.page": ("write_report",),
    "signals.align": ("align",),
    "signals.alignment": ("Alignment",),
    "store.verify": ("verify",),
    "upkeep.reclaim": ("reclaim", "reclaim_caches"),
    "upkeep.removal": ("readmit_speaker", "remove_speaker"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        return imported(__name__, _MODULES, name)


def __dir__() -> list[str]:
    return list(__all__)

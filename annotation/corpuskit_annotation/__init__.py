"""Collect ratings, and turn them into labels, reliability, and a report on the annotators."""

from typing import TYPE_CHECKING, Any

from corpuskit.lazy import imported

if TYPE_CHECKING:
    from corpuskit_annotation.analysis.run import Analysis, analyse
    from corpuskit_annotation.analysis.settings import Settings
    from corpuskit_annotation.analysis.storing import Stored, store
    from corpuskit_annotation.collecting.export import study_answers
    from corpuskit_annotation.collecting.server import RatingServer, rate
    from corpuskit_annotation.reading.ratings import Ratings, read_ratings
    from corpuskit_annotation.report.conclusions import conclusions
    from corpuskit_annotation.report.folder import write_report
    from corpuskit_annotation.scl90.read import read_scl90
    from corpuskit_annotation.statistics.regression import Stepwise, permutation_test, stepwise

__all__ = [
    "Analysis",
    "RatingServer",
    "Ratings",
    "Settings",
    "Stepwise",
    "Stored",
    "analyse",
    "conclusions",
    "permutation_test",
    "rate",
    "read_ratings",
    "read_scl90",
    "stepwise",
    "store",
    "study_answers",
    "write_report",
]

_MODULES = {
    "analysis.run": ("Analysis", "analyse"),
    "analysis.settings": ("Settings",),
    "analysis.storing": ("Stored", "store"),
    "collecting.export": ("study_answers",),
    "collecting.server": ("RatingServer", "rate"),
    "reading.ratings": ("Ratings", "read_ratings"),
    "report.conclusions": ("conclusions",),
    "report.folder": ("write_report",),
    "scl90.read": ("read_scl90",),
    "statistics.regression": ("Stepwise", "permutation_test", "stepwise"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        return imported(__name__, _MODULES, name)


def __dir__() -> list[str]:
    return list(__all__)

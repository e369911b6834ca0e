"""Take one measure of a signal, an utterance or a corpus: on all cores, cached, as a tidy table."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from corpuskit.errors import UsageError
from corpuskit.files import digest
from corpuskit.measures.jobs import Measure, Task, work
from corpuskit.measures.results import FORMAT, Part, keep, parts_of, recall
from corpuskit.measures.rows import Rows, stacked
from corpuskit.measures.sources import Source, Spans, signal_of, spans_of
from corpuskit.parallel import cluster_threads, run_jobs, worker_count
from corpuskit.progress import progress

Settings = Mapping[str, Any]
Own = Mapping[str, Sequence[Any]]
Each = Callable[[Spans], Own]

_WORTH_A_FILE_S, _WORTH_PROCESSES_S = 0.2, 1.0
_JOB_S = (0.05, 5.0)
# A job's rows are held at once, and their file is checked whole when any of them is wanted.
_MOST_SPEECH_S = 500


def run(
    measure: Measure,
    source: Source,
    rate: float | None,
    settings: Settings,
    *,
    each: Each | None = None,
    workers: int | None = None,
) -> pd.DataFrame:
    """The measure's columns, between the utterance's metadata and the settings.

    ``each`` gives the settings that differ by utterance, as a list for each name. They take the
    place of those in ``settings``, which are all that a bare signal gets. Settings are plain
    values, since their ``repr`` goes into the cache's keys.
    """
    return measured(measure, source, rate, settings, each=each, workers=workers).table()


def measured(
    measure: Measure,
    source: Source,
    rate: float | None,
    settings: Settings,
    *,
    each: Each | None = None,
    workers: int | None = None,
) -> Rows:
    """The first half of ``run``, for a measure that works on its rows before they are tabled."""
    if (spans := spans_of(source)) is None:
        task = Task(partial(signal_of, source, rate, measure.stream), settings)
        (block,) = work(measure.compute, [task])
        rows = stacked(measure, [(pa.record_batch(block.columns), 0, block.counts[0])])
        return Rows(measure, rows, pd.DataFrame(index=[0]), ["usable"], settings, {})
    if rate is not None:
        raise UsageError("Only a bare signal takes a rate. Settings go by name.")
    own = each(spans) if each else {}
    status = spans.status(measure.stream)
    parts = _parts(measure, spans, status, settings, own, workers)
    about = spans.labels.reset_index()
    if "corpus" in about:
        about = about.rename(columns={"corpus": "utterance_corpus"})
    about.insert(0, "corpus", spans.corpus.name)
    if spans.segments is not None:
        about = about.join(spans.segments.add_prefix("segment_"))
    return Rows(measure, stacked(measure, parts), about, status, settings, own)


def _parts(
    measure: Measure,
    spans: Spans,
    status: list[str],
    shared: Settings,
    own: Own,
    workers: int | None,
) -> list[Part | None]:
    """For each span its rows, from the cache where it has them; or None if screened out."""

    def settings(i: int) -> Settings:
        return {**shared, **{name: own[name][i] for name in own}}

    usable = [i for i, one in enumerate(status) if one == "usable"]
    identities = spans.identities(measure.stream) if usable else []
    usual = repr(dict(shared))
    keys = {i: digest(identities[i], repr(settings(i)) if own else usual) for i in usable}
    kind = digest(repr((FORMAT, measure.revision, measure.values, shared)))
    folder = spans.corpus.cache / "measures" / f"{measure.name}-{kind[:12]}"
    # A loop over short utterances would fill the cache with files that cost more than they save.
    cached = len(status) > 1 or sum(spans.lengths) / measure.speed > _WORTH_A_FILE_S
    known = recall(folder, set(keys.values())) if cached else {}
    costs = {i: spans.lengths[i] / measure.speed for i, key in keys.items() if key not in known}
    if workers is None and sum(costs.values()) < _WORTH_PROCESSES_S:
        workers = 1
    longest_s = min(_JOB_S[1], _MOST_SPEECH_S / measure.speed)
    groups = _groups(costs, cluster_threads() or worker_count(workers), longest_s)
    results = run_jobs(
        partial(work, measure.compute),
        ([Task(spans.reader(measure.stream, i), settings(i)) for i in group] for group in groups),
        workers=workers,
        needs=lambda _: spans.needs,
    )
    total = len(costs) * (len(groups) > 1)
    with progress(f"Measuring {measure.name}", total) as advance, closing(results):
        for group, blocks in zip(groups, results, strict=True):
            for block in blocks:
                new = pa.record_batch(block.columns), [keys[group[i]] for i in block.places]
                if cached:
                    keep(folder, *new, block.counts)
                known |= parts_of(*new, block.counts)
            advance(len(group))
    return [known[keys[i]] if i in keys else None for i in range(len(status))]


def _groups(costs: dict[int, float], workers: int, longest_s: float) -> list[list[int]]:
    """Jobs grow shorter towards the end, so that the workers finish together."""
    groups: list[list[int]] = []
    left, room = sum(costs.values()), 0.0
    for place, cost in costs.items():
        if room <= 0:
            groups.append([])
            room = min(max(left / (4 * workers), _JOB_S[0]), longest_s)
        groups[-1].append(place)
        left, room = left - cost, room - cost
    return groups

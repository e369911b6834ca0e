"""Take one measure of a signal, an utterance or a corpus: on all cores, cached, as a tidy table."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from corpuskit.errors import UsageError
from corpuskit.files import digest
from corpuskit.measures.jobs import Measure, Task, work
from corpuskit.measures.results import keep, recall
from corpuskit.measures.rows import Rows, stacked
from corpuskit.measures.sources import Source, Spans, signal_of, spans_of
from corpuskit.parallel import in_threads, run_jobs, worker_count
from corpuskit.progress import progress

Settings = Mapping[str, Any]
Each = Callable[[Spans], Mapping[str, Sequence[Any]]]

_WORTH_A_FILE_S, _WORTH_PROCESSES_S = 0.2, 1.0
_JOB_S = (0.05, 5.0)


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
        batch = pa.record_batch(work(measure.compute, [task])[0])
        return Rows(
            measure, stacked(measure, [batch]), pd.DataFrame(index=[0]), ["usable"], [settings]
        )
    if rate is not None:
        raise UsageError("Only a bare signal takes a rate. Settings go by name.")
    own = each(spans) if each else {}
    count, status = len(spans.positions), spans.status(measure.stream)
    chosen = [{**settings, **{name: own[name][i] for name in own}} for i in range(count)]
    batches = _batches(measure, spans, status, settings, chosen, workers)
    about = spans.labels.reset_index()
    if "corpus" in about:
        about = about.rename(columns={"corpus": "utterance_corpus"})
    about.insert(0, "corpus", spans.corpus.name)
    if spans.segments is not None:
        about = about.join(spans.segments.add_prefix("segment_"))
    return Rows(measure, stacked(measure, batches), about, status, chosen)


def _batches(
    measure: Measure,
    spans: Spans,
    status: list[str],
    shared: Settings,
    chosen: list[dict[str, Any]],
    workers: int | None,
) -> list[pa.RecordBatch | None]:
    """For each span its rows, from the cache where it has them; or None if screened out."""
    usable = [i for i, one in enumerate(status) if one == "usable"]
    identities = spans.identities(measure.stream) if usable else []
    keys = {i: digest(identities[i], repr(chosen[i])) for i in usable}
    kind = f"{measure.name}-{digest(repr((measure.revision, measure.values, shared)))[:12]}"
    folder = spans.corpus.cache / "measures" / kind
    # A loop over short utterances would fill the cache with files that cost more than they save.
    cached = len(status) > 1 or sum(spans.lengths) / measure.speed > _WORTH_A_FILE_S
    known = recall(folder, set(keys.values())) if cached else {}
    costs = {i: spans.lengths[i] / measure.speed for i, key in keys.items() if key not in known}
    short = sum(costs.values()) < (_JOB_S[0] if measure.threads else _WORTH_PROCESSES_S)
    count = 1 if workers is None and short else worker_count(workers)
    groups = _groups(costs, count)
    jobs = [[Task(spans.reader(measure.stream, i), chosen[i]) for i in group] for group in groups]
    with progress(f"Measuring {measure.name}", len(costs) * (len(groups) > 1)) as advance:
        do = partial(work, measure.compute)
        if measure.threads:
            results = in_threads(do, jobs, threads=count, ahead=2 * count)
        else:
            results = run_jobs(do, jobs, workers=count)
        for group, rows in zip(groups, results, strict=True):
            new = {keys[i]: pa.record_batch(one) for i, one in zip(group, rows, strict=True)}
            if cached:
                keep(folder, new)
            known |= new
            advance(len(group))
    return [known[keys[i]] if i in keys else None for i in range(len(status))]


def _groups(costs: dict[int, float], workers: int) -> list[list[int]]:
    """Jobs grow shorter towards the end, so that the workers finish together."""
    groups: list[list[int]] = []
    left, room = sum(costs.values()), 0.0
    for place, cost in costs.items():
        if room <= 0:
            groups.append([])
            room = float(np.clip(left / (4 * workers), *_JOB_S))
        groups[-1].append(place)
        left, room = left - cost, room - cost
    return groups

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
from corpuskit.measures.sources import Source, Spans, signal_of, spans_of
from corpuskit.parallel import in_threads, run_jobs, worker_count
from corpuskit.progress import progress
from corpuskit.store.location import cache_home

Settings = Mapping[str, Any]

_WORTH_PROCESSES_S = 1.0
_JOB_S = (0.05, 5.0)


def run(
    measure: Measure,
    source: Source,
    rate: float | None,
    settings: Settings,
    *,
    each: Callable[[Spans], Mapping[str, Sequence[Any]]] | None = None,
    workers: int | None = None,
) -> pd.DataFrame:
    """The measure's columns, between the utterance's metadata and the settings.

    ``each`` gives the settings that differ by utterance, as a list for each name. They take the
    place of those in ``settings``, which are all that a bare signal gets. Settings are plain
    values, since their ``repr`` goes into the cache's keys.

    ``attrs["missing"]`` lists the ids without values by cause: "absent", "excluded" or
    "unmeasurable". ``attrs["missing_values"]`` counts the NaNs among the measurements.
    """
    if (spans := spans_of(source)) is None:
        task = Task(partial(signal_of, source, rate, measure.stream), settings)
        batch = pa.record_batch(work(measure.compute, [task])[0])
        return _table(measure, [batch], pd.DataFrame(index=[0]), ["usable"], [settings])
    if rate is not None:
        raise UsageError("Only a bare signal takes a rate. Settings go by name.")
    own = each(spans) if each else {}
    count, status = len(spans.positions), spans.status(measure.stream)
    chosen = [{**settings, **{name: own[name][i] for name in own}} for i in range(count)]
    batches = _measured(measure, spans, status, settings, chosen, workers)
    about = spans.labels.reset_index()
    about = about.rename(columns={"corpus": "utterance_corpus"})
    about.insert(0, "corpus", spans.corpus.name)
    if spans.segments is not None:
        about = about.join(spans.segments.add_prefix("segment_"))
    return _table(measure, batches, about, status, chosen)


def _measured(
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
    kind = f"{measure.name}-{digest(repr((measure.revision, measure.one_row, shared)))[:12]}"
    folder = cache_home() / spans.corpus.catalog.manifest.id / "measures" / kind
    # A loop over utterances would fill the cache with files that cost more to find than to make.
    cached = len(status) > 1
    known = recall(folder, set(keys.values())) if cached else {}
    costs = {i: spans.lengths[i] / measure.speed for i, key in keys.items() if key not in known}
    short = sum(costs.values()) < (_JOB_S[0] if measure.threads else _WORTH_PROCESSES_S)
    count = 1 if workers is None and short else worker_count(workers)
    groups = _groups(costs, count)
    jobs = [[Task(spans.reader(measure.stream, i), chosen[i]) for i in group] for group in groups]
    with progress(f"Measuring {measure.name}", len(costs) * cached) as advance:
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


def _table(
    measure: Measure,
    batches: Sequence[pa.RecordBatch | None],
    about: pd.DataFrame,
    status: list[str],
    chosen: Sequence[Settings],
) -> pd.DataFrame:
    blank = pa.record_batch(
        {name: np.full(int(measure.one_row), np.nan) for name in measure.values}
    )
    filled = [blank if one is None else one for one in batches]
    given = [one for one in batches if one is not None]
    first = max(given, key=len, default=blank)  # Its columns set the order.
    parts = [first[:0], *filter(len, filled), blank[:0]]
    tables = [pa.Table.from_batches([one]) for one in parts]
    rows = pa.concat_tables(tables, promote_options="permissive").to_pandas()
    rows = rows.astype({name: "boolean" for name in rows if rows[name].dtype == object})
    owners = np.repeat(np.arange(len(filled)), [len(one) for one in filled])
    gaps = rows[list(measure.values)].isna().to_numpy()
    measured = np.bincount(owners[~gaps.all(axis=1)], minlength=len(filled)) > 0
    causes = pd.Series(status, dtype="str").replace("usable", "unmeasurable").mask(measured)
    used = pd.DataFrame([_shown(one) for one in chosen], index=about.index)
    used = used.drop(columns=rows.columns, errors="ignore")
    if measure.one_row:
        used.insert(0, "missing", causes)
    taken = about.columns.intersection([*rows, *used]).drop("id", errors="ignore")
    about = about.rename(columns={name: f"utterance_{name}" for name in taken})
    sides = [side.take(owners).reset_index(drop=True) for side in (about, used)]
    table = pd.concat([sides[0], rows, sides[1]], axis=1)
    ids = about.get("id", pd.Series(["signal"]))
    table.attrs = {
        "missing": {cause: some.tolist() for cause, some in ids.groupby(causes)},
        "missing_values": int(gaps.sum()),
    }
    return table


def _shown(settings: Settings) -> dict[str, Any]:
    """Those that fit in a cell: single values, and lists of names."""
    shown = {}
    for name, value in settings.items():
        if isinstance(value, str | int | float):
            shown[name] = value
        elif isinstance(value, list | tuple) and value and isinstance(value[0], str):
            shown[name] = " ".join(value)
    return shown

"""Raw ratings in a corpus, with the labels and findings that were drawn from them."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime

import pandas as pd

from corpuskit.dataset.catalog import Catalog
from corpuskit.dataset.sheets import updated_labels
from corpuskit.errors import UnknownNameError, UsageError, listing
from corpuskit.store.manifest import Manifest
from corpuskit.store.tables import COLUMNS, LABEL_PREFIX, among, frame
from corpuskit.store.writer import writing

_SUBJECT = ["utterance", "dimension"]
_ANSWER = [*_SUBJECT, "rater", "value", "choice"]


def history(catalog: Catalog) -> pd.DataFrame:
    """Every stored rating. ``current`` says that it describes the audio that is there now."""
    table = catalog.table("ratings")
    return table.assign(current=catalog.describes(table)).drop(columns="recording")


def in_force(ratings: pd.DataFrame) -> pd.DataFrame:
    """Of a ``history``, those that apply: a row for each utterance and rater."""
    ratings = ratings[ratings["current"] & ratings["superseded"].isna()]
    ratings = ratings.drop_duplicates([*_SUBJECT, "rater"], keep="last")
    rows = ratings.set_index(["utterance", "rater"])
    columns = {
        name: part["choice" if part["choice"].notna().any() else "value"]
        for name, part in rows.groupby("dimension", sort=False)
    }
    if rows["response_time"].notna().any():
        columns["response_time"] = rows.groupby(level=[0, 1])["response_time"].first()
    return pd.DataFrame(columns, rows.index.unique()).reset_index()


def add_ratings(
    catalog: Catalog,
    ratings: pd.DataFrame,
    labels: Mapping[str, pd.Series],
    findings: pd.DataFrame | None,
) -> Manifest:
    """Commit all three at once. See ``Corpus.add_ratings``."""
    if own := sorted(labels.keys() & COLUMNS["utterances"].keys()):
        raise UsageError(f"{listing(own)} is a column of every corpus, and cannot name a rating.")
    new = _stamped(catalog, "ratings", ratings)
    verdicts = _stamped(catalog, "verdicts", frame("verdicts") if findings is None else findings)
    with writing(catalog.folder, seen=catalog.manifest) as writer:
        old = writer.table("ratings")
        old = old[~(old["superseded"].isna() & among(old, new[[*_ANSWER, "recording"]]))]
        old = _superseded(old, among(old, new[_SUBJECT]))
        earlier = writer.table("verdicts")
        earlier = earlier[~among(earlier, new[_SUBJECT].rename(columns={"dimension": "check"}))]
        tables = {"ratings": pd.concat([old, new]), "verdicts": pd.concat([earlier, verdicts])}
        for name, values in labels.items():
            table = LABEL_PREFIX + name
            tables[table] = updated_labels(writer, table, values, catalog.described)
        writer.commit(tables)
        return writer.manifest


def _stamped(catalog: Catalog, name: str, rows: pd.DataFrame) -> pd.DataFrame:
    """Rows in a table's own columns, each with the hash of the audio that it describes."""
    hashes = rows["utterance"].astype("str").map(catalog.described)
    if hashes.isna().any():
        raise UnknownNameError("utterance", rows["utterance"][hashes.isna()].iloc[0], catalog.ids)
    return rows.assign(recording=hashes).reindex(columns=list(COLUMNS[name])).astype(COLUMNS[name])


def with_ingested(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Add those of a source folder's ratings that were never stored, each over its rater's last."""
    new = new[~among(new, old[_ANSWER])]
    return pd.concat([_superseded(old, among(old, new[[*_SUBJECT, "rater"]])), new])


def _superseded(table: pd.DataFrame, which: pd.Series) -> pd.DataFrame:
    now, dates = datetime.now(UTC).isoformat(timespec="seconds"), table["superseded"]
    return table.assign(superseded=dates.mask(which & dates.isna(), now))

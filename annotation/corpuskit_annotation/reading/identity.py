"""Who rated what: one name for each item and rater, and one answer for each pair of them."""

from __future__ import annotations

import re
from typing import Any

import pandas as pd

from corpuskit.errors import UnknownNameError, counted, listing
from corpuskit.formats.cells import matched
from corpuskit_annotation.reading.answers import Answers
from corpuskit_annotation.reading.headings import EMOTION, TIME, folded, summaries


def identified(answers: Answers, notes: list[str]) -> Answers:
    """Without rows of totals, and with every other answer's item, rater and dimension known."""
    keys = (answers.rows["item"], answers.rows["rater"])
    of_items, of_raters = (k.isin(summaries(k.cat.categories.tolist(), whole=True)) for k in keys)
    totals = of_items | of_raters
    if totals.any():
        rows = answers.rows.loc[totals, "row"].unique()
        notes.append(f"Passed over as totals or means: row {listing(rows)}.")
        answers = answers.where(~totals)
    rows = answers.rows
    rated = ~rows["dimension"].isin([EMOTION, TIME])
    for role in ("item", "rater", "dimension"):
        if len(wrong := rows[rated & (rows[role] == "")]):
            raise answers.error(
                wrong,
                lambda one, role=role: (
                    f"{one.heading} is {one.text}, but the {role} is empty. "  # type: ignore[misc]
                    "If cells are merged, unmerge them and fill each row."
                ),
            )
    answers = answers.where(rows["item"] != "")
    return _one_spelling(_one_spelling(answers, "rater", "item", notes), "item", "rater", notes)


def bare(name: str) -> str:
    """What survives retyping, and a trip through a spreadsheet."""
    return re.sub(r"^0+(?=\d+$)", "", re.sub(r"\.(wav|flac|mp3)$|(?<=\d)\.0$", "", folded(name)))


def _one_spelling(answers: Answers, role: str, partner: str, notes: list[str]) -> Answers:
    """R01 is r01 and 7 is 007, unless the table shows that it tells such names apart."""
    counts = answers.rows[role].value_counts(sort=False)
    names = pd.Series(counts[counts > 0].index.astype("str"))
    keys = pd.Series([bare(name) for name in names.tolist()])
    if not (doubled := keys.duplicated(keep=False)).any():
        return answers
    table = pd.DataFrame({"name": names, "key": keys, "count": counts[counts > 0].array})[doubled]
    rows = answers.rows[answers.rows[role].isin(table["name"])]
    pairs = rows.loc[~rows["dimension"].isin([EMOTION, TIME]), [role, partner]].drop_duplicates()
    pairs["key"] = pairs[role].astype("str").map(table.set_index("name")["key"])
    # One clash is a row entered twice. Several are two names that are meant to differ.
    if pairs.duplicated(["key", partner]).sum() > 1:
        return answers
    table = table.assign(length=table["name"].str.len())
    usual = table.sort_values(["length", "count"], ascending=False, kind="stable")
    table["usual"] = table["key"].map(usual.drop_duplicates("key").set_index("key")["name"])
    changed = table[table["name"] != table["usual"]].set_index("name")["usual"].to_dict()
    shown = listing((f"{old} as {new}" for old, new in changed.items()), 3)
    notes.append(f"Read as one {role}, though spelled in two ways: {shown}.")
    return answers.respelled(role, lambda name: changed.get(name, name))


def in_corpus(answers: Answers, ids: pd.Index, skip_unknown: bool, notes: list[str]) -> Answers:
    """With the corpus's own ids for items."""
    names = pd.Series(answers.rows["item"].cat.categories)
    known = matched(names, ids).set_axis(names).dropna().to_dict()
    lacking = ~answers.rows["item"].isin(list(known))
    unknown = answers.rows[lacking & ~answers.rows["dimension"].isin([EMOTION, TIME])]
    if len(unknown) and (not skip_unknown or not known):
        raise answers.error(
            unknown,
            lambda one: (
                f"{UnknownNameError('utterance', one.item, ids)} "
                + "To leave out what the corpus lacks, pass --skip-unknown." * bool(known)
            ),
        )
    if len(unknown):
        items = unknown["item"].unique()
        notes.append(
            f"Left out, as not in the corpus: {counted(len(items), 'item')} ({listing(items)})."
        )
    return answers.where(~lacking).respelled("item", lambda name: known.get(name, name))


def refuse_repeats(answers: Answers) -> None:
    keys = ["item", "rater", "dimension"]
    rows = answers.rows[answers.rows["dimension"] != TIME]
    if not len(again := rows[rows.duplicated(keys)]):
        return

    def cause(one: Any) -> str:
        same = (rows["item"] == one.item) & (rows["rater"] == one.rater)
        first = next(rows[same & (rows["dimension"] == one.dimension)].itertuples())
        where = first.heading if first[1:3] == one[1:3] else answers.place(first, one)
        mend = "Keep one of the two, or mark a second hearing as repeat in a presentation column."
        if rows["rater"].nunique() == 1:
            mend += " Or, if a column names the raters, give it with --column rater=HEADING."
        return (
            f"{one.rater} has rated the {one.dimension} of {one.item} already, in {where}. {mend}"
        )

    raise answers.error(again, cause)

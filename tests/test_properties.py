"""What holds for any input: round trips through the store, times and samples, and splits.

The examples are the same in every run. CORPUSKIT_EXAMPLES=20 tries twenty times as many.
"""

import json
import math
import os
import random
import tempfile
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import xarray as xr
from hypothesis import HealthCheck, Phase, configuration, example, given, settings
from hypothesis import strategies as st
from synthetic import write_stem

import corpuskit
from corpuskit.dataset.splits import PARTS
from corpuskit.formats.blocks import Blocks
from corpuskit.store.manifest import shard_path
from corpuskit.store.shard import Recording, write_shard
from corpuskit.timebase import Clock, sample_at

configuration.set_hypothesis_home_dir(Path(tempfile.gettempdir()) / "corpuskit-hypothesis")


def examples(count):
    return settings(
        max_examples=count * int(os.environ.get("CORPUSKIT_EXAMPLES", 1)),
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.explicit, Phase.generate, *[Phase.shrink] * (count > 50)],
        suppress_health_check=list(HealthCheck),
    )


seeds = st.integers(0, 2**32)
rates = st.sampled_from([8000, 16_000, 44_100, 48_000]) | st.integers(4000, 768_000)
lengths = st.integers(1, 3) | st.integers(4, 3000)


def same_bits(one, other):
    return (one.dtype, one.shape, one.tobytes()) == (other.dtype, other.shape, other.tobytes())


def by_xarray(path, array, recording):
    """As docs/store.md reads a shard, with the netCDF library."""
    with xr.open_dataset(path, engine="netcdf4", mask_and_scale=False) as shard:
        own = shard.sel({f"{array}_recording": recording})
        start, frames = int(own[f"{array}_start"]), int(own[f"{array}_frames"])
        return shard[array][start : start + frames].values, shard[array].attrs


@st.composite
def recordings(draw):
    """Of any bits, so with NaN, infinities and the ends of each range."""
    dtype = np.dtype(draw(st.sampled_from(["int16", "int32", "float32", "float64"])))
    columns = draw(st.sampled_from(["", "", "x y z", "x y z phi theta rms", "x y z ux uy uz rms"]))
    shape = (draw(lengths), draw(st.integers(1, 24)), *[len(columns.split())] * bool(columns))
    rate = draw(st.sampled_from([250, 99.97, 1 / 3]) if columns else rates)
    rng, made = np.random.default_rng(draw(seeds)), []
    for frames in (shape[0], *draw(st.lists(lengths, max_size=2))):  # Alike ones share an array.
        data = rng.bytes(frames * math.prod(shape[1:]) * dtype.itemsize)
        values = np.frombuffer(data, dtype).reshape(frames, *shape[1:])
        unread = Blocks(values.shape, dtype, lambda span, v=values: v[span.start : span.stop])
        samples = draw(st.sampled_from([values, unread]))
        made.append((Recording("ema" if columns else "egg", samples, rate, columns), values))
    return made


@examples(20)
@given(st.lists(recordings(), min_size=1, max_size=3), st.floats(0, 1), st.floats(0, 1))
def test_a_shard_gives_back_every_bit(groups, first, last):
    written = {one.hash: (one, values) for group in groups for one, values in group}
    with tempfile.TemporaryDirectory() as name:
        (scratch := (folder := Path(name)) / "shards").mkdir()
        rows = write_shard([one for one, _ in written.values()], scratch)
        assert sorted(row.recording for row in rows) == sorted(written)
        for row in rows:
            recording, values = written[row.recording]
            start, stop = sorted(round(share * len(values)) for share in (first, last))
            assert same_bits(row.read(folder, range(len(values))), values)
            assert same_bits(row.read(folder, range(start, stop)), values[start:stop])
        for row in rows[:1] + rows[-1:]:
            recording, values = written[row.recording]
            read, attrs = by_xarray(shard_path(folder, row.shard), row.array, row.recording)
            assert same_bits(read, values)
            assert (attrs["rate"], attrs.get("columns", "")) == (recording.rate, recording.columns)


BITS = {"PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32, "FLOAT": 0, "DOUBLE": 0}
FORMS = [("wav", subtype) for subtype in BITS] + [("flac", "PCM_24"), ("aiff", "PCM_16")]


def write_sound(path, rng, subtype, rate, shape):
    """Returns the samples as shares of full scale, which float64 holds exactly."""
    if bits := BITS[subtype]:
        steps = rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), shape)
        steps[0, 0], steps[-1, -1] = -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
        soundfile.write(path, (steps << (32 - bits)).astype(np.int32), rate, subtype)
        return steps / 2 ** (bits - 1)
    values = rng.normal(0, 1, shape).astype("f4" if subtype == "FLOAT" else "f8")
    soundfile.write(path, values, rate, subtype)
    return values


def write_sweep(path, rng, rate, shape):
    values = rng.normal(0, 30, (*shape, 7)).astype("<f4")
    header = f"AG50xDATA_V003\n00000101\nNumberOfChannels={shape[1]}\nSamplingFrequencyHz={rate}\n"
    path.write_bytes(header.encode().ljust(101, b"\0") + values.tobytes())
    return values


takes = st.tuples(
    st.tuples(st.sampled_from(FORMS), rates, lengths, st.integers(1, 8)),
    st.tuples(st.sampled_from([100, 250, 1250, 312.5]), lengths, st.integers(1, 24)),
)


@examples(3)
@given(st.lists(takes, min_size=4, max_size=6), seeds)
@example([((form, 11_025, 700, 2), (250, 9, 3)) for form in FORMS], 0)
def test_an_ingest_gives_back_every_sample(forms, seed):
    rng, right = np.random.default_rng(seed), {}
    with tempfile.TemporaryDirectory() as name:
        (source := Path(name) / "source").mkdir()
        (source / "corpuskit.toml").write_text(
            '[files]\naudio = "{id}"\nema = "{id}.pos"\n[labels]\nspeaker = "{id}"'
        )
        for i, (((suffix, subtype), rate, *shape), (ema_rate, *ema_shape)) in enumerate(forms):
            rate = min(rate, 65_535) if suffix == "flac" else rate
            sound = write_sound(source / f"u{i}.{suffix}", rng, subtype, rate, shape)
            sweep = write_sweep(source / f"u{i}.pos", rng, ema_rate, ema_shape)
            right[f"u{i}"] = sound, rate, sweep, ema_rate
        folder = corpuskit.ingest_folder(source, out=Path(name) / "c", workers=1).corpus.path
        corpus = corpuskit.load(folder)
        hashes = json.loads((folder / "manifest.json").read_text())["tables"]
        streams, stored = (
            pd.read_parquet(folder / f"tables/{hashes[table]}.parquet")
            for table in ("streams", "recordings")
        )
        rows = streams.merge(stored).set_index(["utterance", "stream"])
        assert corpus.utterances.index.tolist() == list(right)
        for id, (sound, rate, sweep, ema_rate) in right.items():
            audio, ema = corpus[id].audio, corpus[id].ema
            assert same_bits(audio.values, sound[:, audio.channel - 1].astype(np.float32))
            assert audio.time.values.tolist() == [i / rate for i in range(len(sound))]
            assert same_bits(ema.position.values, sweep[..., :3])
            assert ema.time.values.tolist() == [i / ema_rate for i in range(len(sweep))]
            plain = {
                stream: by_xarray(folder / f"shards/{row.shard}.h5", row["array"], row.recording)[0]
                for stream, row in rows.loc[id].iterrows()
            }
            scale = {"int16": 2**15, "int32": 2**31}.get(plain["audio"].dtype.name, 1)
            assert np.array_equal(plain["audio"] / scale, sound)
            assert same_bits(plain["ema"], sweep)
            assert same_bits(corpus[id].channels("audio").values, plain["audio"])


def decimals(least, most, places):
    """Numbers as people type them, which floating point does not hold exactly."""
    scale = 10**places
    return st.integers(int(least * scale), int(most * scale)).map(lambda n: Fraction(n, scale))


indices = st.builds(lambda power, less: 2**power - less, st.integers(0, 32), st.integers(0, 9999))
all_rates = rates.map(Fraction) | st.sampled_from([250, 1250, Fraction(30_000, 1001)])


@examples(150)
@given(decimals(-100, 1000, 2) | decimals(-100, 1000, 5), rates | st.just(250))
def test_a_time_gives_the_first_sample_at_or_after_it(seconds, rate):
    assert sample_at(float(seconds), rate) == math.ceil(seconds * rate)


@examples(150)
@given(indices, all_rates, decimals(-100, 100, 4), decimals(-1e-3, 1e-3, 7))
def test_a_samples_own_time_leads_back_to_it(index, rate, offset, drift):
    """Up to the last sample of the largest file that is read."""
    clock = Clock(float(rate), float(offset), float(drift))
    exact = (index / Fraction(rate) - offset) / (1 + drift)
    assert clock.time(index) == pytest.approx(float(exact), rel=1e-12, abs=1e-12)
    around = range(index - 9, index + 9)
    assert clock.cut(clock.time(index), clock.time(index + 2), around) == range(index, index + 2)


def inside(start, stop, rate, offset, drift, span):
    """The samples whose exact times lie in [start, stop)."""
    first, last = (math.ceil((t * (1 + drift) + offset) * rate) for t in (start, stop))
    return range(max(first, span.start), min(last, span.stop))


@examples(150)
@given(
    st.lists(decimals(-2, 12, 3), min_size=3, max_size=3).map(sorted),
    st.sampled_from([100, 250, 1250, 16_000, 44_100, 48_000]),
    decimals(-2, 2, 3),
    st.just(0) | decimals(-1e-3, 1e-3, 4),
    st.integers(0, 500),
)
def test_cuts_hold_their_own_samples_and_meet_without_a_gap(times, rate, offset, drift, first):
    clock, span = Clock(rate, float(offset), float(drift)), range(first, 10 * rate)
    a, b, c = times
    left, right, whole = (
        clock.cut(float(start), float(stop), span) for start, stop in ((a, b), (b, c), (a, c))
    )
    assert left == inside(a, b, rate, offset, drift, span)
    assert right == inside(b, c, rate, offset, drift, span)
    assert len(left) + len(right) == len(whole)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    write_stem(folder / "source", "ABFNE01")
    corpus = corpuskit.ingest_folder(folder / "source", out=folder / "c").corpus
    egg, _ = soundfile.read(folder / "source/glottalwave/ABFNE01.wav", dtype="float32")
    mic, _ = soundfile.read(folder / "source/wavfiles/ABFNE01.wav", dtype="float32")
    return corpus, {"audio": (mic, 48_000), "egg": (egg[:, 1], 44_100)}


def with_table(corpus, name, table):
    """The corpus as it would be had that table been stored."""
    changed = corpuskit.load(corpus.path)
    changed.catalog._tables[name] = table
    return changed


@examples(40)
@given(
    st.lists(decimals(-1, 3, 3), min_size=2, max_size=2).map(sorted),
    decimals(-0.6, 0.6, 3),
    decimals(-1e-3, 1e-3, 4),
)
@example([Fraction("0.3"), Fraction("1.1")], Fraction("-0.25"), Fraction("0.001"))
def test_between_follows_the_offset_and_drift(recorded, times, offset, drift):
    corpus, files = recorded
    streams = corpus.catalog.table("streams").copy()
    streams.loc[streams["stream"] != "audio", ["offset", "drift"]] = float(offset), float(drift)
    part = with_table(corpus, "streams", streams)[0].between(*map(float, times))
    for name, (values, rate) in (files | {"ema": (corpus[0].ema.position.values, 250)}).items():
        clock = (0, 0) if name == "audio" else (offset, drift)
        span = inside(*times, rate, *clock, range(len(values)))
        read = part.ema.position if name == "ema" else getattr(part, name)
        assert np.array_equal(read, values[span])
        ends = [*span[:1], *span[-1:]]
        exact = [float((Fraction(i, rate) - clock[0]) / (1 + clock[1])) for i in ends]
        assert [*read.time.values[:1], *read.time.values[-1:]] == pytest.approx(exact, abs=1e-12)


# Each text in ways that transcribers write it.
TEXTS = [(f"Café {n}, bitte.", f"cafe\u0301 {n} bitte", f"ＣＡＦÉ {n}  Bitte！") for n in range(14)]
UTTERANCES = 60


@pytest.fixture(scope="module")
def blank(tmp_path_factory):
    """Utterances without labels."""
    source = tmp_path_factory.mktemp("blank") / "source"
    source.mkdir()
    for n in range(UTTERANCES):
        soundfile.write(source / f"u{n:02}.wav", np.random.default_rng(n).normal(0, 0.1, 99), 8000)
    return corpuskit.ingest_folder(source, layout="plain", out=source.with_name("c")).corpus


@st.composite
def designs(draw):
    """Labels for some of the utterances, however unbalanced. ``said`` numbers the true texts."""
    rng = random.Random(draw(seeds))
    speakers, texts = draw(st.integers(4, 14)), draw(st.integers(4, 14))
    ids = sorted(rng.sample(range(UTTERANCES), draw(st.integers(14, UTTERANCES))))
    who, said = (
        rng.sample([*range(count), *rng.choices(range(count), k=len(ids) - count)], len(ids))
        for count in (speakers, texts)
    )
    labels = {
        "speaker": [f"s{n}" for n in who],
        "sex": [("female", "male", None)[n % 3] for n in who],
        "language": rng.choices(["de", "zh", None], k=len(ids)),
        "emotion": rng.choices(["sad", "happy", None], [9, 2, 1], k=len(ids)),
        "text": [rng.choice(TEXTS[n]) for n in said],
    }
    index = pd.Index([f"u{n:02}" for n in ids], name="id")
    return pd.DataFrame(labels, index, dtype="str").assign(said=said)


def labelled(blank, design):
    table = blank.catalog.table("utterances").set_index("id")
    table = table.assign(**design.drop(columns="said")).reset_index()
    return with_table(blank, "utterances", table)[design.index.tolist()]


def members(split):
    return [[set(getattr(fold, part).utterances.index) for part in PARTS] for fold in split]


def assert_apart(parts, design, column):
    values = [set(design.loc[list(ids), column]) for ids in parts]
    assert all(values) and sum(map(len, values)) == design[column].nunique()


@examples(40)
@given(designs(), st.sampled_from(["speaker", "text", "random"]), st.integers(0, 4), seeds)
def test_a_split_is_whole_apart_and_repeatable(blank, design, by, folds, seed):
    split = labelled(blank, design).split(by, folds=folds or None, seed=seed)
    found, ids = members(split), design.index.tolist()
    for parts in found:
        assert all(parts) and sorted(id for part in parts for id in part) == ids
        if by != "random":
            assert_apart(parts, design, "said" if by == "text" else by)
    if len(found) > 1:
        assert sorted(id for *_, test in found for id in test) == ids
    assert len(found) == folds or not folds
    for column, shares in (("speaker", split.shares_speakers), ("said", split.shares_texts)):
        own = design[column]
        assert shares == any(set(own[list(c)]) & set(own[list(a | b)]) for a, b, c in found)
    listed = {
        (number, part, id)
        for number, parts in enumerate(found, 1)
        for part, some in zip(PARTS, parts, strict=True)
        for id in some
    }
    assert sorted(split.table.itertuples(index=False, name=None)) == sorted(listed)
    again = labelled(blank, design.sample(frac=1, random_state=1))
    assert again.split(by, folds=folds or None, seed=seed).table.equals(split.table)


@examples(15)
@given(designs(), seeds)
def test_folds_from_a_table_hold_whatever_its_order(blank, design, seed):
    corpus = labelled(blank, design)
    folds = (design["speaker"].str[1:].astype(int) % 2).to_frame("fold")
    split = corpus.split_from(folds, seed=seed)
    for number, parts in enumerate(members(split)):
        assert parts[2] == set(folds.index[folds["fold"] == number])
        assert sum(map(len, parts)) == len(design)
        assert_apart(parts, design, "speaker")
    shuffled = folds.sample(frac=1, random_state=1)
    assert corpus.split_from(shuffled, seed=seed).table.equals(split.table)


def test_a_split_does_not_depend_on_the_order_of_ingests(blank, tmp_path):
    files = sorted(blank.path.with_name("source").iterdir())[:16]
    tables = []
    for name, rounds in (("a", [files]), ("b", [files[9:], files[:9]])):
        for i, some in enumerate(rounds):
            (source := tmp_path / f"{name}{i}").mkdir()
            rows = [f"{path.name},s{int(path.stem[1:]) % 5}\n" for path in some]
            (source / "m.csv").write_text("file,speaker\n" + "".join(rows[:: 1 - 2 * i]))
            for path in some:
                (source / path.name).write_bytes(path.read_bytes())
            corpus = corpuskit.ingest_folder(source, name=name).corpus
        tables.append([corpus.split(by, folds=3).table for by in ("speaker", "random")])
    assert all(one.equals(other) for one, other in zip(*tables, strict=True))

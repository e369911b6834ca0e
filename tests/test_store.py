import errno
import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import netCDF4
import numpy as np
import pytest
import soundfile
import xarray as xr
from synthetic import command, write_stem

import corpuskit
from corpuskit.errors import StoreError
from corpuskit.store import manifest as manifests
from corpuskit.store.writer import writing

posix = pytest.mark.skipif(os.name == "nt", reason="needs fork, signals or resource limits")


def contents(corpus):
    streams = {utt.id: (utt.audio, utt.egg, utt.ema.position) for utt in corpus}
    return {id: [one.values.tobytes() for one in arrays] for id, arrays in streams.items()}


@pytest.mark.parametrize("engine", ["h5netcdf", "netcdf4"])
def test_other_tools_read_a_shard(source, corpus, engine):
    (path,) = (corpus.path / "shards").iterdir()
    right, _ = soundfile.read(source / "glottalwave/ABFNE01.wav", dtype="int16")
    hash = corpus.catalog.streams.set_index(["utterance", "stream"]).loc[
        ("ABFNE01", "egg"), "recording"
    ]
    name = "egg_int16_44100hz_2"
    with xr.open_dataset(path, engine=engine) as shard:
        index = shard.sel({f"{name}_recording": hash})
        start, frames = int(index[f"{name}_start"]), int(index[f"{name}_frames"])
        np.testing.assert_array_equal(shard[name][start : start + frames], right)
        assert shard[name].dims == (f"{name}_frame", f"{name}_channel")
        assert shard[name].attrs["rate"] == 44_100
    with netCDF4.Dataset(path) as shard:
        assert (shard.data_model, shard[name].chunking()) == ("NETCDF4", "contiguous")


def test_a_corpus_can_move_and_reading_writes_nothing_in_it(source, corpus, tmp_path):
    right = contents(corpus)
    moved = shutil.move(corpus.path, tmp_path / "else where")
    shutil.rmtree(source)
    before = {path: path.stat().st_mtime_ns for path in [moved, *moved.rglob("*")]}
    opened = corpuskit.load(moved)
    assert contents(opened) == right
    assert next(opened.batches(["audio", "ema"]))["id"]
    assert corpuskit.verify(moved).ok
    assert {path: path.stat().st_mtime_ns for path in [moved, *moved.rglob("*")]} == before


def test_verify_finds_one_flipped_bit_in_any_file(corpus):
    rng = np.random.default_rng(0)
    paths = [path for path in corpus.path.rglob("*.*") if path.stat().st_size]
    assert len(paths) == 12
    for path in paths:
        whole = path.read_bytes()
        places = (
            range(len(whole))
            if path.suffix == ".json"
            else [0, -1, *rng.integers(len(whole), size=3)]
        )
        for place in places:
            damaged = bytearray(whole)
            damaged[place] ^= 1 << rng.integers(8)
            path.write_bytes(damaged)
            (problem,) = corpuskit.verify(corpus.path).problems
            assert path.name in problem
        path.write_bytes(whole)
    assert corpuskit.verify(corpus.path).ok


def test_damage_is_an_error_and_never_wrong_data(corpus):
    (shard,) = (corpus.path / "shards").iterdir()
    shard.write_bytes(shard.read_bytes()[:20_000])
    with pytest.raises(StoreError, match="cut short"):
        _ = corpus["CDEMIS01"].ema
    shard.unlink()
    assert "missing" in corpuskit.verify(corpus.path).problems[0]
    for table in (corpus.path / "tables").iterdir():
        table.write_bytes(table.read_bytes()[:-1])
    with pytest.raises(StoreError, match="utterances table"):
        _ = corpuskit.load(corpus.path).utterances


def test_a_newer_format_and_a_path_for_a_hash_are_refused(corpus, monkeypatch):
    manifest, path = manifests.read_manifest(corpus.path), corpus.path / "manifest.json"
    assert json.loads(path.read_text())["version"] == 1
    path.write_bytes(replace(manifest, tables={"utterances": "../../x"}).encode())
    with pytest.raises(StoreError, match="not a hash"):
        _ = corpuskit.load(corpus.path).utterances
    with monkeypatch.context() as patch:
        patch.setattr(manifests, "FORMAT_VERSION", 2)
        path.write_bytes(manifest.encode())
    with pytest.raises(StoreError, match="newer corpuskit"):
        corpuskit.load(corpus.path)


def test_a_second_writer_is_refused_and_readers_go_on(source, corpus):
    write_stem(source, "ABFNE05", seed=5)
    with writing(corpus.path):
        second = command("ingest", source)
        assert len(corpuskit.load("stem-e2va")) == 3
    assert (second.returncode, "Another process is writing" in second.stderr) == (1, True)
    assert corpuskit.ingest_folder(source).added == 1


@pytest.fixture
def update(source, corpus, tmp_path, monkeypatch):
    """An ingest that is waiting to be done, in two commits, with the states before and after it."""
    monkeypatch.setattr("corpuskit.ingest.plan._SHARD_TAKES", 1)
    monkeypatch.setattr("corpuskit.ingest.run._COMMIT_EVERY_S", 0)
    write_stem(source, "ABFNE05", seed=5)
    write_stem(source, "CDEMIS01", seed=6)
    before, after = contents(corpus), contents(corpuskit.ingest_folder(source, name="right").corpus)

    def recover(folder):
        assert corpuskit.verify(folder).ok
        now = contents(corpuskit.load(folder))
        assert now.keys() >= before.keys()
        assert all(samples in (before.get(id), after[id]) for id, samples in now.items())
        finished = corpuskit.ingest_folder(source, out=folder).corpus
        assert (contents(finished), finished.unfinished) == (after, ())
        assert sorted(path.name for path in folder.glob("[!.]*")) == [
            "manifest.json",
            "shards",
            "tables",
        ]
        assert len(list(folder.glob("shards/*"))) == 3
        assert not (folder / ".incoming").exists()

    return recover


class Crash(BaseException):
    pass


@pytest.mark.filterwarnings("ignore:.*has not finished")
@pytest.mark.parametrize("failure", [Crash(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_crash_or_full_disk_at_every_step(source, corpus, update, tmp_path, monkeypatch, failure):
    for step in itertools.count():
        folder, calls = shutil.copytree(corpus.path, tmp_path / f"copy{step}"), itertools.count()

        def failing(real, calls=calls, step=step):
            def call(*arguments):
                if next(calls) >= step:
                    raise failure
                return real(*arguments)

            return call

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", failing(os.fsync))
            patch.setattr(os, "replace", failing(os.replace))
            if isinstance(failure, Crash):  # A killed process clears nothing away.
                patch.setattr(shutil, "rmtree", lambda *_, **__: None)
            try:
                corpuskit.ingest_folder(source, out=folder)
                break
            except (Crash, StoreError) as error:
                assert isinstance(error, Crash) or "no space left" in str(error)
        update(folder)
    assert step > 20


@posix
def test_a_real_write_error(source, corpus, update):
    import resource

    result = command(
        "ingest",
        source,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99_999,) * 2),
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "file too large" in result.stderr
    update(corpus.path)


@posix
@pytest.mark.filterwarnings("ignore:.*has not finished")
def test_a_real_kill_takes_the_workers_along(source, corpus, update):
    code = (
        "import corpuskit.ingest.plan as plan, corpuskit; plan._SHARD_TAKES = 1;"
        f"corpuskit.ingest_folder({str(source)!r}, workers=2)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        while not any(corpus.path.glob(".incoming/*/*")) and process.poll() is None:
            time.sleep(0.002)
        process.kill()
        process.communicate(timeout=30)  # Returns when no worker holds the pipe any more.
    assert process.returncode == -9
    update(corpus.path)


def test_an_unfinished_ingest_says_so(source, corpus):
    with writing(corpus.path) as writer:
        writer.commit({}, unfinished=[str(source)])
    with pytest.warns(UserWarning, match="has not finished"):
        assert "unfinished" in repr(corpuskit.load("stem-e2va"))
    assert corpuskit.ingest_folder(source).corpus.unfinished == ()


@posix
def test_no_writing_through_a_link(source, corpus, tmp_path):
    (tmp_path / "precious").mkdir()
    (tmp_path / "precious/file").touch()
    (corpus.path / ".incoming").symlink_to(tmp_path / "precious")
    with pytest.raises(StoreError, match="is a link"):
        corpuskit.ingest_folder(source)
    assert (tmp_path / "precious/file").exists()

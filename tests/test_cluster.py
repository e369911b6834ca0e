"""Jobs on real Dask clusters, on loopback."""

import os
import shutil
import socket
import sys
import threading
import time
from contextlib import chdir
from importlib.util import find_spec
from multiprocessing import forkserver
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from synthetic import write_stem
from tiny import tiny_corpus, tiny_encoder, voice
from typer.testing import CliRunner

import corpuskit
from corpuskit import cluster as module
from corpuskit.cli import add_outer_commands, app
from corpuskit.cluster import ClusterError
from corpuskit.errors import MissingExtraError
from corpuskit.parallel import run_jobs

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


def local_cluster(**options):
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return distributed.LocalCluster(
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address=None,
        scheduler_kwargs=scheduler,
        silence_logs=50,
        **options,
    )


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Two processes, with another working folder than the tests' and no cache that they can use."""
    folder = tmp_path_factory.mktemp("workers")
    (folder / "file").touch()
    env = dict.fromkeys(["CORPUSKIT_CACHE", "CORPUSKIT_HOME"], str(folder / "file/folder"))
    settings = {"distributed.deploy.lost-worker-timeout": "1h"}
    if sys.platform == "linux":  # Each worker that is killed would import everything again.
        settings["distributed.worker.multiprocessing-method"] = "forkserver"
        modules = ["distributed", "corpuskit.ingest.screen", "corpuskit_recipes.encoders.encoder"]
        forkserver.set_forkserver_preload(
            [*modules, "transformers.models.wav2vec2.modeling_wav2vec2"]
        )
        with chdir(folder):
            forkserver.ensure_running()
    with (
        chdir(folder),
        mock.patch.dict(os.environ),  # A nanny sets variables in this process too.
        dask.config.set(settings),
        local_cluster(n_workers=2, threads_per_worker=1, env=env) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def in_process():
    """One worker of four threads, which a test can reach into."""
    with local_cluster(n_workers=1, threads_per_worker=4, processes=False) as cluster:
        yield cluster


class Killer(distributed.WorkerPlugin):
    """Notes each job that ends. The third one's worker dies before it can tell anyone."""

    def __init__(self, log):
        self.log = log

    def transition(self, key, start, finish, **_):
        if (start, finish) == ("executing", "memory"):
            with self.log.open("a") as file:
                file.write(f"{key}\n")
            if self.log.read_text().split()[2:3] == [key] and not self.log.with_suffix("").exists():
                self.log.with_suffix("").touch()
                os.kill(os.getpid(), 9)


@pytest.fixture
def killing(client, tmp_path):
    """Gives the scheduler's address, and afterwards checks that a job had to be run again."""
    log = tmp_path / "killed.log"
    client.wait_for_workers(2, timeout=60)
    before = set(client.nthreads())
    client.register_plugin(Killer(log), name="killer")
    yield client.scheduler.address
    client.wait_for_workers(2, timeout=60)
    client.unregister_worker_plugin("killer")
    ended = log.read_text().split()
    assert ended.count(ended[2]) == 2
    assert len(before - set(client.nthreads())) == 1


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return tiny_corpus(tmp_path_factory.mktemp("tiny"), speakers=3, takes=2)


def invoked(*words):
    add_outer_commands()
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def anywhere(work, jobs, **options):
    return run_jobs(work, jobs, needs=lambda _: (), **options)


def test_an_ingest_that_loses_a_worker_stores_the_same_corpus(killing, monkeypatch):
    for number in range(1, 9):
        write_stem(Path("source"), f"ABFNE{number:02}", seed=number % 3)
    Path("source/wavfiles/ABFNE08.wav").write_bytes(b"not a sound")
    monkeypatch.setattr("corpuskit.ingest.plan._SHARD_BYTES", 1)
    here = corpuskit.ingest_folder("source", out="here", workers=1).corpus
    invoked("ingest", "source", "--out", "there", "--scheduler", killing)
    there = corpuskit.load("there")
    assert len(there) == 8
    assert there.catalog.manifest.tables == here.catalog.manifest.tables
    assert there.catalog.manifest.shards == here.catalog.manifest.shards
    assert corpuskit.verify("there").ok
    assert {path.name for path in Path("there").iterdir()} == set(os.listdir("here"))  # noqa: PTH208


def test_a_measure_that_loses_a_worker_gives_the_same_table(killing, demo):
    here = corpuskit.formants(demo, workers=1)
    shutil.rmtree(demo.cache)
    with corpuskit.on_cluster(killing):
        pd.testing.assert_frame_equal(corpuskit.formants(demo), here, check_exact=True)


@pytest.mark.skipif(not find_spec("transformers"), reason="It needs the extra recipes")
def test_an_encoder_that_loses_a_worker_gives_the_same_outputs(killing, tiny, monkeypatch):
    import corpuskit_recipes as recipes

    monkeypatch.setattr("corpuskit.store.cache._ARRAYS_PER_TASK", 2)
    here = {id: one.copy() for id, one in recipes.encode(tiny, tiny_encoder("model")).items()}
    shutil.rmtree(tiny.cache)
    with corpuskit.on_cluster(killing):
        there = recipes.encode(tiny, "model")
    assert list(there) == list(here)
    for id, outputs in here.items():
        np.testing.assert_array_equal(there[id], outputs)


def test_small_jobs_of_every_command_go_to_the_cluster(in_process, source, corpus, monkeypatch):
    jobs, real = [], module.do_job
    monkeypatch.setattr(module, "do_job", lambda *job: jobs.append(1) or real(*job))
    Path("own.py").write_text("def peak(samples, rate):\n    return samples.max()")
    Path("scheduler.json").write_text(f'{{"address": "{in_process.scheduler_address}"}}')
    for words in (
        ["check", source],
        ["ingest", source, "--out", "again"],
        ["measure", "kinematics", corpus.path, "--out", "moved.parquet"],
        ["features", "own.py:peak", corpus.path, "--out", "peaks.csv"],
    ):
        jobs.clear()
        with pytest.warns(match="one thread of each worker"):
            assert invoked(*words, "--scheduler", "scheduler.json").exit_code == 0
        assert jobs, words
    shutil.rmtree(corpus.cache)
    jobs.clear()
    pd.testing.assert_frame_equal(pd.read_parquet("moved.parquet"), corpuskit.kinematics(corpus))
    peaks = [float(utt.audio.max()) for utt in corpus]
    np.testing.assert_allclose(pd.read_csv("peaks.csv")["feature_0"], peaks, rtol=1e-6)
    assert not jobs


def test_a_worker_loads_an_encoder_once_and_refuses_another(in_process, tiny, monkeypatch):
    torch = pytest.importorskip("torch")
    pytest.importorskip("transformers")
    from corpuskit_recipes.core.examples import Examples, Sounds
    from corpuskit_recipes.core.hardware import Hardware
    from corpuskit_recipes.encoders import encoder
    from corpuskit_recipes.mmcl_pad.inputs import convolutions

    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)
    encoder._loaded.cache_clear()
    options = ["--encoder", tiny_encoder("model"), "--scheduler", in_process.scheduler_address]
    invoked("train", "layer-pool", tiny.path, "--out", "run", "--set", "views=[]", *options)
    loads = encoder._loaded.cache_info()
    assert (loads.misses, loads.hits > 2) == (1, True)
    invoked("predict", "run", tiny.path.parent / "wav", "--out", "there.csv", *options[2:])
    assert encoder._loaded.cache_info().misses == 2
    invoked("predict", "run", tiny.path.parent / "wav", "--out", "here.csv")
    pd.testing.assert_frame_equal(pd.read_csv("there.csv"), pd.read_csv("here.csv"), atol=1e-5)
    frozen = encoder.Encoder("model", Hardware.of("cpu"))
    with corpuskit.on_cluster(in_process):
        (there,) = convolutions(frozen, Sounds([voice("anger", 0)]), "audio")
    (here,) = convolutions(frozen, Sounds([voice("anger", 0)]), "audio")
    np.testing.assert_allclose(there, here, atol=1e-5)
    tiny_encoder("model", "hubert")
    encoder._loaded.cache_clear()
    with corpuskit.on_cluster(in_process), pytest.raises(ClusterError, match="other weights"):
        frozen.outputs(Examples([tiny]))


@pytest.mark.filterwarnings("ignore:These jobs use one thread")
@pytest.mark.parametrize(("threads", "at_once"), [(False, 1), (True, 4)])
def test_threads_take_turns_unless_the_work_is_safe_in_them(in_process, threads, at_once):
    def span(_):
        start = time.monotonic()
        time.sleep(0.3 if threads else 0.02)
        return start, time.monotonic()

    with corpuskit.on_cluster(in_process):
        starts, stops = np.array(list(anywhere(span, range(8), threads=threads))).T
    assert max(((starts <= one) & (one < stops)).sum() for one in starts) == at_once


def test_few_jobs_run_ahead_and_none_outlives_an_interruption(in_process):
    jobs = iter(range(1000))
    with corpuskit.on_cluster(in_process):
        results = anywhere(abs, jobs, threads=True)
        assert [next(results) for _ in range(20)] == list(range(20))
        assert next(jobs) <= 20 + 3 * 4
        with pytest.raises(KeyboardInterrupt):
            results.throw(KeyboardInterrupt)
        deadline = time.monotonic() + 30
        while in_process.scheduler.tasks and time.monotonic() < deadline:
            time.sleep(0.01)
        assert not in_process.scheduler.tasks


@pytest.mark.filterwarnings("ignore:These jobs use one thread")
def test_files_that_a_worker_cannot_see_are_not_stored_as_unreadable(
    in_process, source, monkeypatch
):
    real = module.do_job

    def unmounted(*job):
        shutil.rmtree(source / "glottalwave")
        return real(*job)

    monkeypatch.setattr(module, "do_job", unmounted)
    with corpuskit.on_cluster(in_process), pytest.raises(ClusterError, match=r"see .*glottalwave"):
        corpuskit.ingest_folder(source)
    assert not corpuskit.corpora()


def test_a_worker_with_other_code_or_without_a_package_is_named(client, monkeypatch):
    with corpuskit.on_cluster(client):
        with pytest.raises(ClusterError, match="lacks a package: No module named 'ours'"):
            list(anywhere(__import__, ["ours"]))
        with pytest.raises(FileNotFoundError):  # The work's own errors are not the cluster's.
            list(anywhere(os.stat, ["nowhere"]))
        monkeypatch.setattr(module, "_code", lambda: "of a later version")
        with pytest.raises(ClusterError, match="another version of corpuskit"):
            list(anywhere(abs, [1]))


def test_work_waits_for_a_first_worker_but_not_for_ever(monkeypatch):
    monkeypatch.setattr(module, "_POLL_S", 0.05)
    with local_cluster(n_workers=0, threads_per_worker=1, processes=False) as cluster:
        with (
            corpuskit.on_cluster(cluster, wait_s=0.2),
            pytest.warns(match="has no workers"),
            pytest.raises(ClusterError, match=r"no worker for 0.2 s. Start some: dask worker tcp"),
        ):
            list(anywhere(abs, [-1]))
        threading.Timer(0.3, cluster.scale, [1]).start()
        with corpuskit.on_cluster(cluster), pytest.warns(match="has no workers"):
            assert list(anywhere(abs, [-1, -2])) == [1, 2]


def test_a_scheduler_that_is_not_there_or_goes_away(in_process, monkeypatch):
    monkeypatch.setattr(module, "_CONNECT_S", 0.3)
    Path("empty.json").write_text("{}")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{deaf.getsockname()[1]}", "", "no.json", "empty.json"):
            with pytest.raises(ClusterError, match="No Dask scheduler answers"):
                invoked("check", ".", "--scheduler", address)
    monkeypatch.setattr(module, "_CONNECT_S", 2)
    with corpuskit.on_cluster(in_process.scheduler_address):
        results = anywhere(abs, range(100), threads=True)
        next(results)
        in_process.close()
        with pytest.raises(ClusterError, match="is gone"):
            list(results)


def test_without_dask_the_install_command_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[cluster\]"'):
        invoked("check", ".", "--scheduler", "tcp://127.0.0.1:1")

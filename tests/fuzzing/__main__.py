"""Feed damaged files to the readers and to ingest, under a memory cap and a time limit.

Prints a line of JSON for each kind of file, and exits with 1 if anything but one of corpuskit's
own errors came out. Trials run in a child process, so that a crash is a finding too. Linux only.
"""

import argparse
import json
import os
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # The others reserve a GiB of addresses.

import xarray  # noqa: F401  Once, rather than in each child.

from fuzzing import trials
from fuzzing.mutations import mutant
from fuzzing.samples import samples

MEMORY_BYTES = 1 << 30
"""Beyond what the process holds at its start."""
LIMITS_S = {"read": 2, "ingest": 10}
"""Of CPU time for one trial, so that a busy machine fails nothing."""


class Hang(BaseException):
    pass


def _hang(*_):
    raise Hang


def confine():
    held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (held + MEMORY_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGPROF, _hang)


def trial(kind, way, number, folder):
    """Gives "read", "refused", or what went wrong and where."""
    # The timer stops Python. A loop inside a library runs on to the system's limit.
    most = int(time.process_time() + 3 * LIMITS_S[way]) + 1
    resource.setrlimit(resource.RLIMIT_CPU, (most, resource.RLIM_INFINITY))
    try:
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            signal.setitimer(signal.ITIMER_PROF, LIMITS_S[way])
            if way == "read":
                path = folder / f"a{samples()[kind][0]}"
                refused = trials.read(kind, trials.write(path, mutant(kind, number)))
            else:
                with tempfile.TemporaryDirectory(dir=folder) as own:
                    refused = trials.ingest(kind, number, Path(own))
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [one for one in frames if "corpuskit" in Path(one.filename).parts] or frames
        where = f"{Path(ours[-1].filename).name}:{ours[-1].lineno}"
        return f"{type(error).__name__} at {where}|{str(error)[:150]!a}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    for one in warned:
        return f"{one.category.__name__} at {Path(one.filename).name}:{one.lineno}|{one.message}"
    return "refused" if refused else "read"


def outcomes(cases, folder):
    """One for each case. A child that dies is followed by another, from the next case on."""
    done = 0
    while done < len(cases):
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                confine()
                for case in cases[done:]:
                    os.write(writing, json.dumps(trial(*case, folder)).encode() + b"\n")
                os._exit(0)
            finally:
                os._exit(1)  # Never on into the parent's code.
        os.close(writing)
        with os.fdopen(reading) as pipe:
            for line in pipe:
                done += 1
                yield json.loads(line)
        if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            done += 1
            yield f"Crash with status {status}|"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(samples()), help=", ".join(samples()))
    parser.add_argument("--reads", type=int, default=1000, help="files of each kind to read")
    parser.add_argument("--ingests", type=int, default=10, help="ingests of each kind")
    parser.add_argument("--first", type=int, default=0, help="the first case's number")
    parser.add_argument("--keep", type=Path, help="a folder for the files that a reader failed on")
    given = parser.parse_args()
    cases = [
        (kind, way, given.first + i)
        for kind in given.kinds
        for way, count in (("read", given.reads), ("ingest", given.ingests))
        for i in range(count)
    ]
    counts, faults, failed = Counter(), {}, False
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CORPUSKIT_CACHE"] = folder
        for i, outcome in enumerate(outcomes(cases, Path(folder))):
            kind, way, number = cases[i]
            what, fault, message = outcome.partition("|")
            counts[f"{way}: {'fault' if fault else what}"] += 1
            if fault and what not in faults:
                faults[what], failed = f"{way} {number}: {message}", True
                if given.keep and way == "read":
                    name = f"{kind} {number}{samples()[kind][0]}"
                    trials.write(given.keep / name, mutant(kind, number))
            if i + 1 == len(cases) or cases[i + 1][0] != kind:
                print(json.dumps({"kind": kind, **counts, "faults": faults}), flush=True)
                counts, faults = Counter(), {}
    return failed


if __name__ == "__main__":
    sys.exit(main())

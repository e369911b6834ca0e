"""Time every command and public function at two sizes or more, with its peak memory.

Each case runs in a new process with an empty cache, on SYNTHETIC utterances of a second. A
command's time is its process's. A call's time starts once its arguments are made and pandas is
imported. It fails if a case does, or if a command or function has none.
"""

import argparse
import inspect
import os
import re
import shutil
import sys
import time
from fnmatch import fnmatchcase
from pathlib import Path

from sweep_cases import CALLS, COMMANDS, uncovered
from sweep_inputs import Inputs
from timing import Cost, cost, figure, shown

# Growth is marked when it is this much over the input's, and the time is long enough to tell.
_SLACK, _LEAST_S = 1.3, 0.2


def arguments(name: str, inputs: Inputs) -> dict[str, object]:
    if name in COMMANDS:
        names = re.findall(r"{(\w+)}", COMMANDS[name])
    else:
        parameters = inspect.signature(CALLS[name]).parameters.values()
        names = [one.name for one in parameters if one.default is one.empty]
    return {one: getattr(inputs, one) for one in names}


def call(name: str, inputs: Inputs) -> None:
    given = arguments(name, inputs)
    start = time.perf_counter()
    CALLS[name](**given)
    print(time.perf_counter() - start)


def measured(name: str, inputs: Inputs) -> tuple[float, Cost]:
    from joblib.externals.loky import get_reusable_executor

    shutil.rmtree(inputs.scratch, ignore_errors=True)
    inputs.scratch.mkdir(parents=True)
    try:
        os.environ["CORPUSKIT_HOME"] = str(inputs.scratch if name == "demo" else inputs.home)
        os.environ["CORPUSKIT_CACHE"] = str(inputs.scratch / "setting-up")
        given = arguments(name, inputs)
        get_reusable_executor(reuse=True).shutdown()  # Or its time would count as the case's.
        os.environ["CORPUSKIT_CACHE"] = str(inputs.scratch / "cache")
        if name in COMMANDS:
            words = [word.format(**given) for word in COMMANDS[name].split()]
            spent = cost(sys.executable, "-m", "corpuskit", *words)
            return spent.seconds, spent
        spent = cost(
            sys.executable, __file__, inputs.work.parent, "--sizes", inputs.size, "--call", name
        )
        return float(spent.output.split()[-1]), spent
    finally:
        shutil.rmtree(inputs.scratch)


def sweep(work: Path, sizes: list[int], names: list[str]) -> None:
    print(f"{'Utterances':36}", *(f"{size:>10,} {'CPU':>8} {'memory':>9}" for size in sizes))
    failed, steep = [], []
    for name in names:
        try:
            results = [measured(name, Inputs(work, size)) for size in sizes]
        except Exception as error:
            failed.append(name)
            print(f"{name:36} FAILED: {str(error).strip()[-400:]}", flush=True)
            continue
        cells = [
            f"{shown(seconds):>10} {spent.cpu_seconds:6.1f} s {spent.peak_bytes / 1e6:6,.0f} MB"
            for seconds, spent in results
        ]
        if len(sizes) > 1:
            (before, smaller), (after, larger) = results[-2:]
            times, memory = after / before, larger.peak_bytes / smaller.peak_bytes
            cells.append(f"  time x{times:.1f}, memory x{memory:.1f}")
            # On a busy machine, a command's CPU time is the surer guide.
            times = (
                min(times, larger.cpu_seconds / smaller.cpu_seconds) if name in COMMANDS else times
            )
            if max(times * (after > _LEAST_S), memory) > _SLACK * sizes[-1] / sizes[-2]:
                steep.append(name)
                cells.append("STEEP")
        print(f"{name:36}", *cells, flush=True)
    what = f"Sweep of {len(names)} cases at {' and '.join(f'{size:,}' for size in sizes)}"
    figure(what, f"{len(failed)} failed; steeper than the input: {', '.join(steep) or 'none'}")
    if missing := uncovered():
        sys.exit(f"Add a case to sweep_cases.py for: {', '.join(missing)}")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, metavar="WORK", help="needs 15 GB at 24,150")
    parser.add_argument("cases", nargs="*", metavar="CASE", help="such as 'export*' or 'Corpus.*'")
    parser.add_argument("--sizes", type=int, nargs="+", default=[240, 2415], metavar="N")
    parser.add_argument("--call", help=argparse.SUPPRESS)
    asked = parser.parse_args()
    work = asked.work.resolve() / "sweep"
    if asked.call:
        return call(asked.call, Inputs(work, asked.sizes[0]))
    names = [n for n in COMMANDS | CALLS if any(fnmatchcase(n, p) for p in asked.cases or "*")]
    if not names:
        parser.error(f"no such case. Choose from: {', '.join(COMMANDS | CALLS)}")
    return sweep(work, sorted(asked.sizes), names)


if __name__ == "__main__":
    main()

"""A short run of the fuzzer. For a long one: cd tests; python -m fuzzing --reads 5000."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from fuzzing.samples import samples

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")

# Readers that fail in each of the ways that the fuzzer must notice.
PLANTED = """
import os, re, sys, warnings
from fuzzing import __main__ as fuzzer
fuzzer.LIMITS_S["read"] = 0.2
faults = {
    "pos": lambda: 1 / 0,
    "est": lambda: bytes(2 << 30),
    "ndi": lambda: re.match("(a+)+b", "a" * 99),
    "wav": lambda: warnings.warn("careless"),
    "elan": os.abort,
}
fuzzer.trials.read = lambda kind, path: faults[kind]()
sys.argv[1:] = [*faults, "--reads", "1", "--ingests", "0"]
sys.exit(fuzzer.main())
"""


def run(*arguments):
    options = {"cwd": Path(__file__).parent, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, *arguments], **options)
    assert done.stdout, done.stderr
    return done.returncode, {row["kind"]: row for row in map(json.loads, done.stdout.splitlines())}


def test_only_our_own_errors_come_out():
    status, rows = run("-m", "fuzzing", "--reads", "40", "--ingests", "1")
    assert {kind: row["faults"] for kind, row in rows.items()} == {kind: {} for kind in samples()}
    # Damage that always or never got past the first check would test little.
    assert all(row["read: read"] and row["read: refused"] for row in rows.values())
    assert status == 0


def test_the_fuzzer_notices_each_kind_of_fault():
    status, rows = run("-c", PLANTED)
    found = [fault.split()[0] for row in rows.values() for fault in row["faults"]]
    assert (status, found) == (
        1,
        ["ZeroDivisionError", "MemoryError", "Hang", "UserWarning", "Crash"],
    )

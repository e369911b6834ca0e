import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(os.name == "nt", reason="needs fork and signals")
def test_kills_at_random_moments_of_every_kind_of_write(tmp_path):
    """The benchmark does 200. It needs a process of its own, with no threads, to fork from."""
    script = Path(__file__).parents[1] / "benchmarks/kills.py"
    words = [sys.executable, script, tmp_path, "33", "1"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=600)
    assert "33 of 33" in done.stdout, done.stderr

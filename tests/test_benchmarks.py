import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("psutil")

FOLDER = Path(__file__).parents[1] / "benchmarks"


def python(*words):
    return subprocess.run([sys.executable, *words], cwd=FOLDER, capture_output=True, text=True)


def test_the_sweep_has_a_case_for_every_command_and_function():
    code = "import sweep_cases as s; del s.COMMANDS['list'], s.CALLS['corpuskit.align']"
    done = python("-c", f"{code}; print(*s.uncovered())")
    assert done.stdout.split() == ["corpuskit.align", "list"], done.stderr


def test_a_section_that_fails_or_cannot_run_stops_no_other(tmp_path):
    (tmp_path / "good.py").write_text("import timing; timing.ratio('Work', 'a peer', 3, 1.5)")
    (tmp_path / "bad.py").write_text("raise SystemExit('It broke')")
    code = f"""if True:
        import os, everything as e
        os.environ["PYTHONPATH"], e.__file__ = os.getcwd(), {str(tmp_path / "x")!r}
        e.SECTIONS |= {{name: e.Section(0, [f"{{name}}.py"]) for name in ("bad", "good")}}
        e.main()"""
    done = python("-c", code, tmp_path, tmp_path, "bad", "alignment", "good")
    assert (done.returncode, done.stderr.strip()) == (1, "Failed: bad.")
    assert "| Work | a peer | 3.00 s | 1.50 s | 2.00x |" in done.stdout
    assert f"Skipped alignment: {tmp_path} has no stem-e2va" in done.stdout
    assert "It broke" in (tmp_path / "results/bad.txt").read_text()

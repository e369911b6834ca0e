import os
import subprocess
import sys

import pytest
from synthetic import command

import corpuskit


def output(*arguments):
    result = command(*arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_the_demo(tmp_path):
    text = output("demo")
    assert "SYNTHETIC" in text
    assert "corpuskit check corpuskit-demo" in text.replace("'", "")
    assert (tmp_path / "corpuskit-demo/report.html").is_file()
    assert (tmp_path / "corpuskit-demo/synthetic-pad/report.html").is_file()
    assert "pleasure" in output("info", "demo")
    assert "demo  36 utterances, synthetic" in output("list")


def test_the_demo_overwrites_nothing_of_the_users(tmp_path):
    (tmp_path / "recordings").mkdir()
    assert "the demo did not write it" in command("demo", ".").stderr
    assert list((tmp_path / "recordings").iterdir()) == []


def test_from_check_to_verify(source, tmp_path):
    (source / "matfiles/ABFNE01.mat").write_bytes(b"")
    (source / "notes.txt").write_text("x")
    for verb in ("check", "ingest"):
        text = output(verb, source)
        assert "matfiles/ABFNE01.mat: the file is empty" in text
        assert "notes.txt" in text
    (tmp_path / "people.csv").write_text("speaker,age\nAB,24\n")
    assert "age" in output("label", "stem-e2va", "people.csv", "--speakers")
    text = output(
        "override", "stem-e2va", "ABFIA02", "egg", "--offset", "-0.01", "--reason", "clap"
    )
    assert "offset -10.00 ms" in text
    assert "2 usable, 1 absent" in output("info", "stem-e2va")
    output("report", "stem-e2va", "--only", "speaker=CDE", "--out", "out/r.html")
    assert "1 utterance (" in (tmp_path / "out/r.html").read_text(encoding="utf-8")
    assert "is whole" in output("verify", "stem-e2va")
    (shard,) = (corpuskit.load("stem-e2va").path / "shards").iterdir()
    shard.write_bytes(shard.read_bytes() + b"x")
    result = command("verify", "stem-e2va")
    assert (result.returncode, shard.name in result.stderr) == (1, True)


def test_a_printed_layout_works(source, tmp_path):
    (tmp_path / "mine.toml").write_text(output("layouts", "stem-e2va"))
    assert "3 clean" in output("check", source, "--layout", "mine.toml")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ingest", "nowhere"], "does not exist"),
        (["ingest", "."], "No recording"),
        (["info", "nothing"], "corpuskit ingest"),
        (["layouts", "x"], "ag501"),
    ],
)
def test_a_mistake_gets_a_message(arguments, cause):
    result = command(*arguments)
    assert result.returncode == 1
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are any bytes")
def test_odd_bytes_in_names_reach_neither_the_terminal_nor_the_tables(source):
    (source / "\x1b[2Jclear.txt").touch()
    (source / os.fsdecode("录音.txt".encode("gbk"))).touch()
    text = output("ingest", source)
    assert "\\x1b[2Jclear.txt" in text
    assert "Left over (2)" in text


def test_help_and_load_import_nothing_heavy(corpus):
    code = (
        "import sys, corpuskit.cli; corpuskit.cli.add_outer_commands();"
        "print(len(corpuskit.load('stem-e2va')));"
        "print([m for m in ('numpy', 'pandas', 'torch') if m in sys.modules]);"
        "next(corpuskit.load('stem-e2va').batches('audio')); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "3",
        "[]",
        "False",
    ]

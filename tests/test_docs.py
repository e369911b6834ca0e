"""The manual's examples, run on the demo."""

import re
import shlex
import shutil
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest
from corpuskit_annotation.demo import invented
from typer.testing import CliRunner

from corpuskit.cli import add_outer_commands, app
from corpuskit.ingest.layout import Layout

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def after_the_demo(demo, demo_source, tmp_path):
    shutil.copytree(demo.path, tmp_path / "home/demo")
    shutil.copytree(demo_source[0], tmp_path / "corpuskit-demo/recordings")
    for name, table in zip(("ratings", "scl90"), invented(demo), strict=True):
        table.to_csv(tmp_path / f"synthetic-{name}.csv", index=False)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples(page, after_the_demo):
    names = {}
    for code in blocks(page, "python"):
        if "corpuskit_recipes" in code:
            pytest.importorskip("transformers")
        if "torch" not in code or find_spec("torch"):
            exec(code, names)
    assert names.keys() & {"corpuskit", "corpuskit_annotation", "corpuskit_recipes", "recipes"}


@pytest.mark.parametrize(
    "page", ["building", "egg", "export", "features", "kinematics", "ratings", "splits"]
)
def test_commands(page, after_the_demo):
    add_outer_commands()
    lines = "".join(blocks(ROOT / f"docs/{page}.md", "sh")).splitlines()
    assert len(lines) > 1
    for line in lines:
        assert CliRunner().invoke(app, shlex.split(line)[1:]).exit_code == 0, line


def test_the_layout_example():
    text = "".join(blocks(ROOT / "docs/layouts.md", "toml"))
    layout = Layout.model_validate({"name": "lab", **tomllib.loads(text)})
    assert layout.patterns("egg") == ["lx/{speaker}_{emotion}_{text}"]
    (text,) = blocks(ROOT / "docs/long-recordings.md", "toml")
    assert Layout.model_validate({"name": "lab", **tomllib.loads(text)}).cuts.tier == "sentences"

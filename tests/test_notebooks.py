"""The notebooks, each from top to bottom in a kernel of its own."""

import re
from importlib.util import find_spec
from pathlib import Path

import nbclient
import nbformat
import pytest

FOLDER = Path(__file__).parents[1] / "notebooks"


def run(name, monkeypatch, *, pictures):
    """Its outputs as text. It must have been saved without any, and may warn of nothing."""
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in code)
    assert "The data is synthetic" in notebook.cells[0].source
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("IPYTHONDIR", str(Path("ipython").resolve()))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    nbclient.execute(notebook, timeout=300)
    outputs = [output for cell in code for output in cell.outputs]
    assert not [one.text for one in outputs if "Warning" in one.get("text", "")]
    kinds = [kind for one in outputs for kind in one.get("data", ())]
    assert sum(kind.startswith("image/") for kind in kinds) == pictures
    return "\n".join(one.get("text") or one.data.get("text/html", "") for one in outputs)


def test_building(monkeypatch):
    said = run("1-build-a-corpus", monkeypatch, pictures=3)
    assert "The worst of 33 is off by 0.0" in said
    assert Path("corpuskit-demo/building/report.html").exists()


def test_annotating(monkeypatch):
    said = run("2-analyse-annotators", monkeypatch, pictures=2)
    assert "r07" in said.partition("Planted: r07")[2]
    assert re.search(r"pleasure_high</th>\s*<td[^>]*>somatization<", said)


@pytest.mark.skipif(not find_spec("transformers"), reason="needs the recipes extra")
def test_modelling_shows_what_its_text_says(monkeypatch):
    import corpuskit_recipes

    run("3-train-and-compare", monkeypatch, pictures=1)
    table = corpuskit_recipes.compare("corpuskit-demo/modelling/runs")
    streams = table.loc[["audio", "egg", "ema"]]
    assert table.at["egg-known-speakers", "ua"] > table.at["egg", "ua"] + 0.2
    assert streams["ua_low"].max() < streams["ua_high"].min() and streams["ua"].min() > 0.25

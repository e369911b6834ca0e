import ast
from importlib import import_module
from pathlib import Path

import corpuskit_annotation
import corpuskit_recipes
import pytest


@pytest.mark.parametrize("package", [corpuskit_annotation, corpuskit_recipes])
def test_the_outer_packages_use_only_what_corpuskit_exports(package):
    used = [
        (node.module, alias.name)
        for path in Path(package.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "corpuskit"
        for alias in node.names
    ]
    assert len(used) > 10
    assert [
        one for one in used if one[1] not in getattr(import_module(one[0]), "__all__", ())
    ] == []


def test_every_exported_name_exists():
    assert all(callable(getattr(corpuskit_annotation, n)) for n in corpuskit_annotation.__all__)


def test_a_missing_extra_is_one_line(monkeypatch):
    monkeypatch.setattr(corpuskit_recipes, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r'pip install "\.\[recipes\]"'):
        corpuskit_recipes.__getattr__("train")

import ast
from importlib import import_module
from pathlib import Path

import corpuskit_annotation


def test_the_annotation_package_uses_only_what_corpuskit_exports():
    used = [
        (node.module, alias.name)
        for path in Path(corpuskit_annotation.__file__).parent.rglob("*.py")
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

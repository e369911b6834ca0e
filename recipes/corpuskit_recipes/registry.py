"""The recipes, by name. Each is imported when it is asked for."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from corpuskit.errors import UnknownNameError

if TYPE_CHECKING:
    from corpuskit_recipes.core.recipe import Recipe

RECIPES = {
    "layer-pool": "LayerPool",
    "ef-ken": "EfKen",
    "wdee": "Wdee",
    "baselines": "Baselines",
    "mmcl-pad": "MmclPad",
}


def package_of(name: str) -> str:
    if name not in RECIPES:
        raise UnknownNameError("recipe", name, RECIPES)
    return f"corpuskit_recipes.{name.replace('-', '_')}"


def recipe_type(name: str) -> type[Recipe[Any, Any, Any]]:
    module = import_module(f"{package_of(name)}.recipe")
    kind: type[Recipe[Any, Any, Any]] = getattr(module, RECIPES[name])
    return kind

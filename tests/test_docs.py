"""The manual: its examples run on the demo, and its other commands, names and links are real."""

import re
import shlex
import shutil
import tomllib
from importlib import import_module
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import nbformat
import pytest
from corpuskit_annotation.demo import add_to_demo
from markdown_it import MarkdownIt
from typer.main import get_command
from typer.testing import CliRunner

import corpuskit
from corpuskit.cli import add_outer_commands, app
from corpuskit.ingest.layout import Layout

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
NEEDS = {"torch": "torch", "corpuskit_recipes|corpuskit (train|predict|compare)": "transformers"}

add_outer_commands()
COMMANDS = get_command(app).commands


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def text_of(page):
    if page.suffix == ".ipynb":
        cells = nbformat.read(page, 4).cells
        return "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    return page.read_text(encoding="utf-8")


def tokens(page, *kinds):
    blocks = MarkdownIt().enable("table").parse(text_of(page))
    return [
        one for block in blocks for one in (block, *(block.children or ())) if one.type in kinds
    ]


def blocks(page, language):
    return [one.content for one in tokens(page, "fence") if one.info == language]


def commands(shell):
    """The arguments of each corpuskit command in some lines of shell."""
    lines = re.split(r"\n|&&", shell.replace("\\\n", " "))
    found = (re.search(r"(?:^\s*|bin/|-m )corpuskit (.*)", line) for line in lines)
    words = [shlex.split(one[1], comments=True) for one in found if one]
    return [some for some in words if some[0] not in ("--help", "--version")]


def is_runnable(block):
    on_the_demo = block.info == "sh" and re.search(r"\bdemo\b", block.content)
    return block.info == "python" or (on_the_demo and any(map(ends, commands(block.content))))


def ends(words):
    """By itself and here. The fixture stands for `demo`."""
    return words[0] not in ("demo", "rate") and "--scheduler" not in words


@pytest.fixture(scope="module")
def made(demo, tmp_path_factory):
    """What `corpuskit demo` leaves, but for the recordings and their report."""
    folder = tmp_path_factory.mktemp("docs")
    (folder / "corpuskit-demo").mkdir()
    copy = corpuskit.load(shutil.copytree(demo.path, folder / "home/demo"))
    add_to_demo(copy, folder / "corpuskit-demo")
    return folder


@each([page for page in PAGES if any(map(is_runnable, tokens(page, "fence")))])
def test_examples_run_from_top_to_bottom(page, made, demo_source, tmp_path):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    if "corpuskit-demo/recordings" in text_of(page):
        shutil.copytree(demo_source[0], "corpuskit-demo/recordings")
    names = {}
    for block in filter(is_runnable, tokens(page, "fence")):
        if any(re.search(use, block.content) and not find_spec(m) for use, m in NEEDS.items()):
            continue
        if block.info == "python":
            exec(block.content, names)
            continue
        for words in filter(ends, commands(block.content)):
            result = CliRunner().invoke(app, words, catch_exceptions=False)
            assert result.exit_code == 0, (words, result.output)


def options_of(command):
    return {"--help", *(name for one in command.params for name in one.opts + one.secondary_opts)}


@each(PAGES + NOTEBOOKS)
def test_commands_and_options_exist(page):
    spans = [one.content for one in tokens(page, "code_inline")]
    for name, *words in commands("\n".join(blocks(page, "sh"))):
        COMMANDS[name].make_context(name, words)
    for name, *words in commands("\n".join(spans)):
        assert {word for word in words if word.startswith("--")} <= options_of(COMMANDS[name])
    known = {name for command in COMMANDS.values() for name in options_of(command)}
    if page.stem != "benchmarks":  # Its scripts have options of their own.
        assert {span.split()[0] for span in spans if span.startswith("--")} <= known


@each(PAGES)
def test_recipes_configs_and_settings_exist(page):
    pytest.importorskip("transformers")
    from corpuskit_recipes.command import _setting
    from corpuskit_recipes.runs.configs import catalogue, config_of

    shell = [*blocks(page, "sh"), *(one.content for one in tokens(page, "code_inline"))]
    for name, *words in commands("\n".join(shell)):
        if name in ("train", "ablate") and "--out" in words and not {"RECIPE", "SET"} & set(words):
            given = COMMANDS[name].make_context(name, words).params
            named = [one for one in given["config"] or () if not one.endswith(".toml")]
            config_of(given["recipe"], [*named, *map(_setting, given["settings"] or ())])
            assert name == "train" or given["name"] in catalogue(given["recipe"])["sets"]


@each(PAGES + NOTEBOOKS)
def test_python_names_extras_and_scripts_exist(page):
    fences = tokens(page, "fence")
    assert {one.info for one in fences} <= {"sh", "python", "python notrun", "toml", "text"}
    for text in blocks(page, "python notrun"):
        compile(text, page.name, "exec")
    for text in blocks(page, "toml"):
        tomllib.loads(text)
    code = "\n".join(one.content for one in fences + tokens(page, "code_inline"))
    for package, name in re.findall(r"\b(corpuskit\w*)\.(\w+)\(", code):
        assert name in import_module(package).__all__
    for extras in re.findall(r'"\.\[(.*?)\]"', code):
        assert set(extras.split(",")) <= set(EXTRAS)
    for script in re.findall(r"\b(?:benchmarks|docs|tests)/[\w/]+\.py", code):
        assert (ROOT / script).is_file()


def anchors(page):
    text = re.sub(r"```.*?```", "", text_of(page), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings}


def links(page):
    found = [one.attrs["href"] for one in tokens(page, "link_open")]
    found += re.findall(r'<img src="(.*?)"', text_of(page))
    return [one for one in found if not one.startswith(("https://", "corpuskit-demo/"))]


@each(PAGES + NOTEBOOKS)
def test_links_lead_somewhere(page):
    for link in links(page):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_nothing_is_left_out():
    assert {ROOT / link for link in links(PAGES[0])} >= {*PAGES[1:], *NOTEBOOKS}
    manual = "\n".join(map(text_of, PAGES))
    assert not [name for name in COMMANDS if f"corpuskit {name}" not in manual]
    extras, licences = text_of(ROOT / "docs/dependencies.md").split("## Licences")
    assert not [name for name in EXTRAS if f"`{name}`" not in extras]
    for_users = [some for name, some in EXTRAS.items() if not re.match("test|lint|bench", name)]
    needed = {re.match(r"[\w-]+", one)[0] for one in chain(PROJECT["dependencies"], *for_users)}
    assert needed <= set(re.findall(r"[\w-]+", licences))


def test_the_layout_examples():
    text = "".join(blocks(ROOT / "docs/layouts.md", "toml"))
    layout = Layout.model_validate({"name": "lab", **tomllib.loads(text)})
    assert layout.patterns("egg") == ["lx/{speaker}_{emotion}_{text}"]
    (text,) = blocks(ROOT / "docs/long-recordings.md", "toml")
    assert Layout.model_validate({"name": "lab", **tomllib.loads(text)}).cuts.tier == "sentences"

"""The page in real Chromium: the one on the PATH, or the one that CORPUSKIT_TEST_BROWSER names."""

import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from corpuskit_annotation import rate
from studies import Visitor
from typer.testing import CliRunner

import corpuskit
from corpuskit.cli import add_outer_commands, app

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

HURRIED = """
const play = HTMLMediaElement.prototype.play;
HTMLMediaElement.prototype.play = function () {
  window.sound = this;
  this.playbackRate = window.speed ?? 16;
  return play.call(this);
};"""
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("CORPUSKIT_TEST_BROWSER", "chromium"), "chromium-browser")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on the PATH")
    offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=[*offline, "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a link. The page may raise no error, and ask for nothing from elsewhere."""
    faults, pages = [], []

    def visit(link, **options):
        url, _, token = link.partition("#")
        options = {"locale": "en-GB", "reduced_motion": "reduce"} | options
        pages.append(page := browser.new_page(**options))
        page.add_init_script(HURRIED)
        page.on("pageerror", faults.append)

        def check(request):
            told = request.url + request.headers.get("referer", "")
            if token in told or not request.url.startswith((url, "blob:", "data:")):
                faults.append(request.url)

        page.on("request", check)
        page.goto(link)
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []


def heading(page, text):
    expect(page.locator("h1")).to_have_text(text)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def answer(page, title, keys):
    page.wait_for_function(
        """(title) => document.querySelector("h1").textContent === title
            && document.querySelector("fieldset:enabled")""",
        arg=title,
    )
    press(page, *keys, "Enter")


def test_the_demo_is_rated_by_keyboard_and_ends_in_a_report(visit, demo):
    corpus = shutil.copytree(demo.path, "demo")
    settings = {"tasks": ["pad", "category"], "practice": 1, "rest_every": 30, "rest_seconds": 1}
    typed = [f"{n % 7 + 1}{n % 5 + 1}{n % 3 + 1}{n % 4 + 1}" for n in range(39)]
    with rate(corpus, raters=["ann", "bo"], port=0, **settings) as server:
        page = visit(server.links["ann"], viewport={"width": 800, "height": 600})
        heading(page, "Welcome, ann")
        press(page, "Enter")
        answer(page, "Practice 1 of 1", "4441")
        heading(page, "That was the practice")
        press(page, "Enter")
        for n, keys in enumerate(typed):
            if n == 30:
                heading(page, "Time for a rest")
                expect(page.locator("main .primary")).to_have_text("Continue")
                press(page, "Enter")
            answer(page, f"Clip {n + 1} of 39", keys)
        heading(page, "All done. Thank you!")
        Visitor(server.links["bo"]).rate(pleasure=2, arousal=6, dominance=5, category="anger")
        lead = visit(server.lead_link)
        expect(lead.get_by_role("row", name="ann")).to_contain_text("40 / 40")
        with lead.expect_download() as download:
            lead.get_by_role("button", name="Export").click()
        download.value.save_as("answers.csv")
    table = pd.read_csv("answers.csv").query("rater == 'ann' and presentation != 'practice'")
    emotions = ["anger", "happy", "neutral", "sadness"]
    assert table[["pleasure", "arousal", "dominance", "category"]].to_numpy().tolist() == [
        [*map(int, keys[:3]), emotions[int(keys[3]) - 1]] for keys in typed
    ]
    assert table["response_time"].gt(0).all()
    add_outer_commands()
    words = ["ratings", str(server.study.folder), "--corpus", corpus, "--out", "out"]
    assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0
    report = Path("out/report.html").read_text(encoding="utf-8")
    assert "70 ratings of 35 items by 2 raters" in report
    assert "Consistency on repeated clips" in report
    assert pd.read_csv("out/annotators.csv")["repeated"].tolist() == [4, 4]
    own = table.query("presentation == 'first'").set_index("item")["pleasure"]
    labels = corpuskit.load(corpus).utterances["pleasure"].dropna()
    assert labels.to_dict() == ((own + 2) / 2).to_dict()


def test_hearing_replaying_correcting_and_going_on(visit, demo):
    with rate(demo, port=0, practice=0, repeats=0) as server:
        page = visit(server.links["r01"])
        heading(page, "Welcome, r01")
        page.evaluate("window.speed = 0.1")
        press(page, "Enter")
        expect(page.locator(".play")).to_have_text("Pause")
        press(page, "1", "2", "3", "Enter")
        page.evaluate("window.speed = 16; sound.currentTime = sound.duration")
        expect(page.locator(".play")).to_have_text("Play")
        assert page.locator("input:checked, input:enabled").count() == 0
        press(page, "r")
        answer(page, "Clip 1 of 35", "12")
        expect(page.locator(".hint")).to_have_text("Answer every question.")
        press(page, "r", "Backspace", "ArrowRight", "ArrowRight", "Tab", "7", "Enter")
        answer(page, "Clip 2 of 35", "5")
        press(page, "c")
        expect(page.locator(".play[aria-disabled=true]")).to_have_count(0)
        answer(page, "Correcting your last answer", "6")
        answer(page, "Clip 2 of 35", "44")
        heading(page, "Clip 3 of 35")
        page.reload()
        heading(page, "Welcome back, r01")
        rows = server.answers()[["pleasure", "arousal", "dominance", "replays", "corrections"]]
        assert rows.to_numpy().tolist() == [[6, 3, 7, 1, 1], [5, 4, 4, 0, 0]]


def test_hearings_before_a_reload_count_and_keys_get_past_mishaps(visit, demo):
    with rate(
        demo.select(id=demo.usable("audio").utterances.index[0]),
        port=0,
        practice=0,
        repeats=0,
        raters=2,
        per_clip=1,
    ) as server:
        idle, busy = server.progress().raters["total"].sort_values().index
        page = visit(server.links[busy])
        heading(page, f"Welcome, {busy}")
        page.route("**/audio/*", lambda route: route.abort(), times=1)
        press(page, "Enter")
        expect(page.get_by_role("alert")).to_contain_text("could not be played")
        press(page, "Enter")
        expect(page.locator("fieldset:enabled")).to_have_count(3)
        press(page, "r")
        page.reload()
        page.get_by_role("button", name="Start").click()
        expect(page.locator("fieldset:enabled")).to_have_count(3)
        page.get_by_role("combobox").select_option("zh")
        answer(page, "第 1 段，共 1 段", "123")
        heading(page, "全部完成，谢谢！")
        assert server.answers()[["dominance", "replays"]].to_numpy().tolist() == [[3, 2]]
        heading(visit(server.links[idle]), "There are no clips for you at present")


def test_an_answer_that_cannot_be_saved_is_kept(visit, demo):
    with rate(demo, port=0, practice=0, repeats=0) as server:
        page = visit(server.links["r01"])
        page.get_by_role("button", name="Start").click()
        expect(page.locator("fieldset:enabled")).to_have_count(3)
    answer(page, "Clip 1 of 35", "123")
    expect(page.get_by_role("alert")).to_contain_text("not saved yet")
    assert page.locator("input:checked").count() == 3
    with rate(demo) as server:
        heading(page, "Clip 2 of 35")
        expect(page.get_by_role("alert", include_hidden=True)).to_be_empty()
        # This one arrives, but its confirmation does not; and the next does not even arrive.
        page.route("**/answers", lambda route: (route.fetch(), route.abort()), times=1)
        answer(page, "Clip 2 of 35", "456")
        heading(page, "Clip 3 of 35")
        page.route("**/answers", lambda route: route.abort())
        answer(page, "Clip 3 of 35", "777")
        expect(page.get_by_role("alert")).to_contain_text("not saved yet")
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("about:blank")
        page.unroute("**/answers")
        assert len(server.answers()) == 2
        page.goto(server.links["r01"])
        heading(page, "Welcome back, r01")
        assert server.answers()["dominance"].tolist() == [3, 6, 7]


def test_a_page_that_was_overtaken_says_so_and_catches_up(visit, demo):
    with rate(demo, port=0, practice=0, repeats=0) as server:
        page = visit(server.links["r01"])
        page.get_by_role("button", name="Start").click()
        expect(page.locator("fieldset:enabled")).to_have_count(3)
    with rate(demo, tasks="listening") as server:
        Visitor(server.links["r01"]).rate(1, clarity=5, expressiveness=5)
        answer(page, "Clip 1 of 35", "123")
        expect(page.get_by_role("alert")).to_contain_text("was not saved")
        answer(page, "Clip 2 of 35", "12")
        heading(page, "Clip 3 of 35")
        assert server.answers()["clarity"].tolist() == [5, 1]


def test_a_phone_in_chinese_with_markup_for_names(visit, demo):
    markup = '<img src=x onerror="alert(1)">$&{n}'
    changes = {"zh": {"instructions": markup, "clarity": {"title": markup}}}
    settings = {"tasks": ["listening", "category"], "categories": [markup, "Anger"], "practice": 0}
    with rate(demo, raters=[markup], port=0, wording=changes, **settings) as server:
        page = visit(server.links[markup], locale="zh-CN", **PHONE)
        heading(page, f"{markup}，欢迎")
        page.get_by_role("button", name="开始").tap()
        for name in ("4 清晰", "2 较弱", "愤怒"):
            page.get_by_role("radio", name=name).tap()
        page.get_by_role("combobox").select_option("en")
        assert page.locator("input:checked").count() == 3
        sizes = "(all) => all.map((one) => Math.min(one.offsetWidth, one.offsetHeight))"
        assert min(page.locator("main input, main button").evaluate_all(sizes)) >= 44
        page.get_by_role("button", name="Save").tap()
        heading(page, re.compile("Clip 2"))
        lead = visit(server.lead_link, **PHONE)
        lead.get_by_placeholder("Name").fill("<i>bo</i>")
        lead.get_by_role("button", name="Add").tap()
        expect(lead.locator("tbody th")).to_have_text([markup, "<i>bo</i>"])
        for one in (page, lead):
            assert one.locator("img, tbody i").count() == 0
            assert one.evaluate("document.documentElement.scrollWidth") == 360
        row = server.answers().loc[0, ["clarity", "expressiveness", "category"]]
        assert row.tolist() == [4, 2, "Anger"]
        server.renew_link(markup)
        page.reload()
        heading(page, "This link is not valid")

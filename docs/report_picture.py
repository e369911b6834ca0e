"""Make the README's picture again, from the demo's report: python docs/report_picture.py"""

import io
import os
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from corpuskit.demo.run import run_demo

# The report's top and one flagged utterance, without what lies between them.
EXCERPT = """() => {
    const cards = [...document.querySelectorAll(".card")];
    const card = cards.find(one => one.textContent.includes("S1_0006"));
    const tiles = document.querySelector(".tiles");
    while (tiles.nextSibling) tiles.nextSibling.remove();
    tiles.after(card);
    document.body.style.padding = "16px 20px";
}"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ.update(CORPUSKIT_HOME=f"{folder}/home", CORPUSKIT_CACHE=f"{folder}/cache")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 400})
        page.goto(run_demo(folder).report.as_uri())
        page.evaluate(EXCERPT)
        picture = Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB")
    small = picture.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    small.save(Path(__file__).with_name("report.png"), optimize=True)


if __name__ == "__main__":
    main()

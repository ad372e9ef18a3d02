"""Draws the manual's pictures, from the reports and previews that its examples write.

After `make test`: SUBPIX=build/release/bin/subpix build/venv/bin/python docs/images/draw.py
"""

import io
import runpy
import shutil
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WIDTH = 1000  # pixels


def figures(section: str) -> list[str]:
    return [f'section[data-section="{section}"] .grid']


# For each page: a picture's name, the file that it comes from, and the parts of a report that it spans.
PICTURES: dict[str, list[tuple[str, str, list[str]]]] = {
    "README.md": [("report.jpg", "field.html", ["#verdict", *figures("Motion")])],
    "docs/reports.md": [("verdict.png", "field.html", ["#verdict"])],
    "docs/offsets.md": [("offsets.jpg", "field.html", figures("Components"))],
    "docs/resampling.md": [("resample.jpg", "resampled.html", figures("Before and after"))],
    "docs/coregistration.md": [("coregister.jpg", "aligned.html", figures("Coherence"))],
    "docs/stitching.md": [("stitch.jpg", "scan.png", [])],
    "docs/disparity.md": [("disparity.jpg", "disparity.html", figures("Disparity"))],
    "docs/correction.md": [("correct.jpg", "sharp.html", figures("Before and after"))],
    "docs/walk-throughs.md": [
        ("velocity.jpg", "velocity.html", figures("Velocity")),
        ("strain.jpg", "strain.html", figures("Strain")),
    ],
}


def crop(tab: Page, report: Path, parts: list[str]) -> Image.Image:
    tab.goto(report.as_uri())
    tab.wait_for_selector("body.drawn")
    boxes = [tab.locator(part).evaluate("part => part.getBoundingClientRect().toJSON()") for part in parts]
    whole = Image.open(io.BytesIO(tab.screenshot(full_page=True)))
    return whole.crop((boxes[0]["left"], boxes[0]["top"], boxes[0]["right"], boxes[-1]["bottom"]))


def main() -> None:
    run_page = runpy.run_path(str(ROOT / "tests/python/test_manual.py"))["run_page"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": WIDTH, "height": 700})
        for page, pictures in PICTURES.items():
            with tempfile.TemporaryDirectory() as folder:
                run_page(ROOT / page, folder)
                for name, source, parts in pictures:
                    file = Path(folder, source)
                    picture = (crop(tab, file, parts) if parts else Image.open(file)).convert("RGB")
                    picture.thumbnail((WIDTH, WIDTH))
                    picture.save(HERE / name, quality=80, optimize=True)


if __name__ == "__main__":
    main()

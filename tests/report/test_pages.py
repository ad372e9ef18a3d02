"""Each job's report, as a reader meets it in a browser."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import SUBPIX, read_field, run, succeed, table
from pages import colourfulness, numbers
from PIL import Image


def do(words):
    return succeed(*words.split())


def pair(flags):
    do(f"simulate a.tif b.tif {flags}")


def assert_pointer_gives_the_field(page, field, size, places):
    bands, _, items = read_field(field)
    first, step = (np.array(numbers(items[name])) for name in ("FIRST_CENTRE", "STEP"))
    seen = set()
    for place in places:
        shown = page.point("Motion", "Magnitude", *place)
        centre = np.array(numbers(shown["Row, column"]))
        if size:
            assert np.abs(centre - np.multiply(place, size)).max() <= step.max() / 2 + 2
        cell = tuple(np.rint((centre - first) / step).astype(int))
        assert np.array_equal(first + step * cell, centre)
        seen.add(shown["Status"])
        if bands["status"][cell] != 0:
            assert shown["Down"] == "no data"
            continue
        error = np.sqrt(max(bands["var_down"][cell], bands["var_across"][cell]))
        expected = {"Down": bands["down"][cell], "Across": bands["across"][cell], "Standard error": error}
        for name, value in expected.items():
            assert numbers(shown[name]) == pytest.approx([value], abs=6e-4)
    return seen


def test_offsets(show):
    pair("--size 500x700 --pattern texture --flow 4 --shift=-1.2,0.7")
    image = tifffile.imread("a.tif")
    image[300:, :200] = np.nan
    tifffile.imwrite("a.tif", image)
    summary = do("offsets a.tif b.tif -o f.tif --window 32 --step 16 --report r.html")
    page = show(summary["report"])
    assert page.level == "Good"
    assert f"{100 * summary['measured'] / summary['windows']:.1f}% of {summary['windows']:,}" in page.text(
        "h1"
    )
    had_data = summary["windows"] - summary["failed"]["no_data"] - summary["failed"]["outside"]
    assert f"Of the {had_data:,} windows that had data" in page.text("#verdict")
    assert page.names("panel") == ["Magnitude", "Down", "Across", "Standard error", "Correlation", "Status"]
    assert "Fractional parts" in page.names("chart")
    assert "no_data" in page.figure("Quality", "Status").inner_text()
    assert all(word in page.text("#run") for word in ("subpix 0.", summary["device"], " s"))
    assert "auto (default)" in page.text("#options")

    places = [(0.2, 0.3), (0.5, 0.55), (0.8, 0.15), (0.75, 0.8)]
    assert assert_pointer_gives_the_field(page, "f.tif", (500, 700), places) == {"measured", "no_data"}
    page.press("Motion", "Zoom in")
    assert_pointer_gives_the_field(page, "f.tif", None, places)
    corner = numbers(page.point("Motion", "Magnitude", 0.01, 0.01)["Row, column"])
    assert corner == pytest.approx([127, 178], abs=10)

    # Rock moves up and to the right.
    ticks = numbers(page.figure("Components", "Down").locator(".ticks").inner_text())
    assert ticks[0] == -ticks[-1]
    assert "Down (px)" in page.figure("Components", "Down").inner_text()
    rock = np.s_[30:60, 40:70]
    red, _, blue = page.pixels("Components", "Down")[rock].mean((0, 1))
    assert blue > red + 15
    red, _, blue = page.pixels("Components", "Across")[rock].mean((0, 1))
    assert red > blue + 15
    about_zero = colourfulness(page.pixels("Components", "Across")[rock])
    page.press("Components", "About the median")
    assert colourfulness(page.pixels("Components", "Across")[rock]) < about_zero / 2


def test_the_fractions_reveal_pixel_locking():
    pair("--size 900 --pattern texture --flow 12")
    do("offsets a.tif b.tif -o f.tif --window 32 --step 8")

    def peak(field):
        do(f"report {field} -o r.html --overwrite")
        series = Path("r.html").read_text().split('"name":"down, over 1 px from the median","x":[],"y":[')[1]
        return max(numbers(series.split("]")[0])[9:11])

    assert peak("f.tif") < 8  # Percent, in each of 20 bins.
    down = tifffile.memmap("f.tif")[0]
    down -= 0.1 * np.sin(2 * np.pi * down)
    down.flush()
    assert peak("f.tif") > 10


def test_velocities_strain_and_a_scale_bar(show):
    pair("--size 300x200 --pattern texture --shift 2,0")
    for name in "ab":
        place = "-q -a_srs EPSG:32607 -a_ullr 500000 6704500 503000 6700000"
        subprocess.run(["gdal_translate", *place.split(), f"{name}.tif", f"{name}-map.tif"], check=True)
    do("offsets a-map.tif b-map.tif -o f.tif --step 16 --interval 10d --strain --report r.html")
    page = show("r.html")
    assert {"Velocity", "Strain"} < set(page.names("section"))
    assert page.tab.evaluate("data.pixelMetres") == pytest.approx(15, rel=1e-3)
    shown = page.point("Velocity", "North", 0.5, 0.5)
    assert shown["North"].endswith("m/yr")
    assert numbers(shown["North"]) == pytest.approx([-3 * 365.25], rel=0.03)


@pytest.mark.parametrize(("job", "status"), [("offsets", 0), ("coregister", 1)])
def test_a_failure_says_why_and_what_to_try(show, job, status):
    pair("--size 300 --shift 30,0")
    assert (
        run(job, "a.tif", "b.tif", "-o", "out.tif", "--search", 20, "--report", "r.html").returncode == status
    )
    page = show("r.html")
    assert page.level == "Failed"
    assert "no match is better than chance" in page.text("#verdict")
    assert "--search" in page.text("#verdict")


def test_coregister(show):
    pair("--size 400x500 --shift 3.3,-2.6 --coherence 0.98")
    summary = do("coregister a.tif b.tif -o out.tif --report r.html")
    page = show("r.html")
    assert page.names("section") == ["Before and after", "Close-ups", "Coherence", "Model residuals"]
    before, after = (colourfulness(page.pixels("Close-ups", name)) for name in ("Before", "After"))
    assert after < before / 3
    assert f"{summary['coherence']['after']:.2f} after" in page.text("#verdict")
    shown = page.point("Coherence", "Coherence after", 0.5, 0.5)
    assert numbers(shown["Coherence before"])[0] < 0.5 < 0.9 < numbers(shown["Coherence after"])[0]
    assert abs(numbers(page.point("Model residuals", "Residual down", 0.5, 0.5)["Residual down"])[0]) < 0.02

    page.press("Close-ups", "Flicker")
    canvas = page.figure("Close-ups", "Before").locator("canvas").element_handle()
    picture = canvas.evaluate("canvas => canvas.toDataURL()")
    for test in ("!==", "==="):
        page.tab.wait_for_function(f"([canvas, old]) => canvas.toDataURL() {test} old", arg=[canvas, picture])


def test_resample_is_swiped(show):
    image = np.zeros((100, 100), np.float32)
    image[:50] = 1
    tifffile.imwrite("a.tif", image)
    do("resample a.tif --shift=-30,0 --kernel bilinear -o out.tif --report r.html")
    page = show("r.html")
    assert "3,000 (30.0%) of the pixels have no value" in page.text("#verdict")
    for split in (0.3, 0.7):
        page.point("Before and after", "", 0.02, split)
        pixels = page.pixels("Before and after", "")
        row = pixels[int(0.7 * len(pixels)), :, 1]
        assert (row < 128).mean() == pytest.approx(split, abs=0.01)
    gap = pixels[int(0.2 * len(pixels)), -40:]
    assert colourfulness(gap) > 10
    assert np.ptp(gap[:, 0]) > 10  # Stripes.


def test_resample_by_a_field_is_compared_with_its_reference(show):
    pair("--size 300 --shift 3.3,-2.6")
    do("offsets a.tif b.tif -o f.tif")
    do("resample b.tif --offsets f.tif -o out.tif --report r.html")
    assert "Coherence" in show("r.html").names("section")
    do("resample a.tif --shift 2,0 --like a.tif -o worse.tif --report worse.html")
    assert show("worse.html").level == "Check"


def test_stitch(show):
    do("simulate scan --tiles 3x3 --size 200 --overlap 20 --angle 0")
    tifffile.imwrite("scan/tile_r00_c00.tif", np.full((200, 200), 900, np.uint16))
    do("stitch scan/tiles.csv --seams s.csv --positions p.csv --report r.html --preview p.png")
    page = show("r.html")
    assert page.level == "Check"
    assert "2 (16.7%) are inferred" in page.text("#verdict")
    assert page.names("panel") == ["", "inferred", "inferred", *["measured"] * 4]
    assert page.names("chart") == ["Steps to the right", "Steps downward", "Residuals"]
    assert "Backlash" in page.text('[data-section="The stage"]')
    assert colourfulness(page.pixels("The worst seams", "measured")) < 25

    corners = {row["file"]: np.array([float(row["y"]), float(row["x"])]) for row in table("p.csv")}
    size = np.max(list(corners.values()), axis=0) + 200
    for seam in table("s.csv")[::3]:
        middle = (corners[seam["first"]] + corners[seam["second"]] + 200) / 2
        shown = page.point("Mosaic and seams", "", *middle / size)
        assert shown["Tiles"].split() == [Path(seam["first"]).name, Path(seam["second"]).name]
        assert shown["Status"] == seam["status"]
        if seam["status"] == "measured":
            assert numbers(shown["Correlation"]) == pytest.approx([float(seam["score"])], abs=1e-3)

    for pixels in (page.pixels("Mosaic and seams", ""), np.asarray(Image.open("p.png"))):
        rows, cols = np.nonzero((pixels == (255, 84, 48)).all(-1))
        assert len(rows) > 100
        assert max(rows.max(), cols.max()) < 0.42 * len(pixels)


def test_disparity(show):
    pair("--size 160x240 --pattern texture --shift=0,-5.4 --coherence 0.99")
    do("disparity a.tif b.tif --range 0:16 -o d.tif --fused m.tif --report r.html")
    page = show("r.html")
    assert page.names("section")[:3] == ["Disparity", "Histograms", "Before and after"]
    shown = page.point("Disparity", "Confidence", 8.5 / 20, 20.5 / 30)
    assert numbers(shown["Row, column"]) == [67.5, 163.5]
    values = numbers(shown["Disparity"]) + numbers(shown["Confidence"])
    assert values == pytest.approx(tifffile.imread("d.tif")[:, 8, 20], abs=6e-4)


def test_correct(show):
    raw = np.tile(np.float32([[900, 300], [300, 100]]), (150, 150)) * np.linspace(
        0.5, 1, 300, dtype=np.float32
    )
    tifffile.imwrite("raw.tif", raw)
    do("correct raw.tif --bayer RGGB -o out.tif --report r.html --preview p.png")
    page = show("r.html")
    assert "raw.tif was demosaiced" in page.text("h1")
    pixels = page.pixels("Before and after", "")
    assert colourfulness(pixels[100:, :100]) == 0
    for red, green, blue in (pixels[100:, -100:].mean((0, 1)), np.asarray(Image.open("p.png")).mean((0, 1))):
        assert red > green + 50 > blue + 70


def test_names_stay_text_and_the_command_repeats_the_run(show):
    name = "<img src=x onerror=alert(1)><script><!-- {{data}} &amp; 'é\" $HOME --x " + ".tif"
    pair("--size 200 --shift 1,2")
    Path("<").mkdir()
    second = "</script><b>.tif"
    shutil.copy("a.tif", name)
    shutil.copy("b.tif", second)
    succeed("coregister", name, second, "-o", "out.tif", "--prior=-1,0", "--fill", "--report", "r.html")
    page = show("r.html")
    assert name in page.tab.title()
    assert name in page.figure("Before and after", "After").inner_text()
    assert page.tab.locator("img, b").count() == 0

    first = Path("out.tif").read_bytes()
    for output in ("out.tif", "r.html"):
        Path(output).unlink()
    path = {"PATH": f"{SUBPIX.parent}:{os.environ['PATH']}"}
    subprocess.run(["sh", "-c", page.text("#command")], check=True, env=os.environ | path)
    assert Path("out.tif").read_bytes() == first

    shutil.copy("a.tif", os.fsdecode(b"caf\xe9.tif"))
    succeed("offsets", os.fsdecode(b"caf\xe9.tif"), "b.tif", "-o", "f.tif", "--report", "latin.html")
    assert "caf\ufffd.tif" in Path("latin.html").read_text(encoding="utf-8")


def test_a_dense_field_is_thinned_to_stay_small(show):
    noise = np.random.default_rng(1).normal(size=(1410, 1420)).astype(np.float32)
    tifffile.imwrite("a.tif", noise)
    tifffile.imwrite("b.tif", np.roll(noise, 1, 0))
    do("offsets a.tif b.tif -o f.tif --window 16 --search 2 --step 2 --strain --report r.html")
    assert 3e6 < Path("r.html").stat().st_size < 10e6
    page = show("r.html")
    assert "one window in 3" in page.text('[data-section="Motion"]')
    assert_pointer_gives_the_field(page, "f.tif", None, [(0.3, 0.6), (0.9, 0.1)])

"""`subpix report`, and the report's files among a job's outputs."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import SUBPIX, peak_of, run, succeed
from PIL import Image


def do(words):
    return succeed(*words.split())


def refusal(words):
    before = sorted(Path().iterdir())
    done = run(*words.split())
    assert done.returncode == 2, done.stderr
    assert sorted(Path().iterdir()) == before
    return done.stderr


def likeness(page):
    """With the reference, before and after."""
    found = re.search(r"reference is (\S+) before and (\S+) after", Path(page).read_text(encoding="utf-8"))
    return tuple(map(float, found.groups()))


@pytest.fixture(autouse=True)
def pair(in_empty_folder):
    do("simulate a.tif b.tif --size 200x260 --pattern texture --shift=0,-2.6 --coherence 0.98")


@pytest.mark.parametrize(
    "job",
    [
        "offsets a.tif b.tif --window 32,48 --step 16 --fill --strain --no-second-search -o out.tif",
        "resample b.tif --shift=0,-2.6 --like a.tif --kernel spline -o out.img",
        "coregister a.tif b.tif --model shift --save-field f.tif --save-model m.tif -o out.tif",
        "disparity a.tif b.tif --range 0:8 -o out.tif",
        "correct a.tif --bayer GRBG -o out.tif",
    ],
)
def test_a_saved_result_gives_the_jobs_own_figures_and_command(show, job):
    result = job.split()[-1]
    do(f"{job} --report live.html --preview live.png")
    assert do(f"report {result}")["report"] == "out.html"
    do(f"report {result} --preview saved.png")
    live, saved = show("live.html"), show("out.html")
    assert saved.text("#data") == live.text("#data")
    recorded_whole = job.startswith(("offsets", "correct"))
    assert saved.level == ("Unjudged" if live.level == "Good" and not recorded_whole else live.level)
    assert Path("saved.png").read_bytes() == Path("live.png").read_bytes()

    first = Path(result).read_bytes()
    Path(result).unlink()
    words = saved.text("#command").replace("subpix", str(SUBPIX), 1) + " --overwrite"
    subprocess.run(["sh", "-c", words], check=True)
    assert Path(result).read_bytes() == first


def test_a_real_pair_is_judged_by_its_correlation(show):
    do("resample b.tif --shift=0,-2.6 --like a.tif -o right.tif --report right.html")
    do("resample b.tif --shift=0,2.6 --like a.tif -o wrong.tif --report wrong.html")
    do("resample b.tif --shift=0,2.6 -o alone.tif --report alone.html")
    right, wrong, alone = (show(f"{name}.html").level for name in ("right", "wrong", "alone"))
    assert (right, alone) == ("Good", "Unjudged")
    assert wrong != "Good"
    assert likeness("wrong.html")[1] < likeness("right.html")[0] < 0.9 < likeness("right.html")[1]


@pytest.mark.parametrize("output", ["out.tif", "out.img"])
def test_inputs_are_found_beside_a_result_that_moved(output):
    name = "b +%41,{=}&é.tif"
    shutil.copy("b.tif", name)
    succeed("resample", Path(name).resolve(), "--shift", "1,1", "-o", output)
    Path("moved").mkdir()
    for file in [name, *Path().glob("out.*")]:
        shutil.move(file, "moved")
    assert do(f"report moved/{output}")["hints"] == []
    Path("moved", name).unlink()
    assert "--secondary names it" in do(f"report moved/{output} --overwrite")["hints"][0]
    assert do(f"report moved/{output} --secondary b.tif --overwrite")["hints"] == []


def test_positions_are_judged_by_their_seams(show):
    do("simulate scan --tiles 2x3 --size 200 --overlap 20")
    do("stitch scan/tiles.csv --positions p.csv --mist-positions mist.txt")
    assert do("report p.csv")["rms_residual"] < 0.05
    assert 0.1 < do("report mist.txt")["rms_residual"] < 0.8  # Whole pixels.
    lines = Path("p.csv").read_text().splitlines()
    name, x, rest = lines[-1].split(",", 2)
    Path("bad.csv").write_text("\n".join([*lines[:-1], f"{name},{float(x) + 3},{rest}"]))
    assert do("report bad.csv")["max_residual"] == pytest.approx(3, abs=0.05)
    assert [show(name).level for name in ("p.html", "bad.html")] == ["Good", "Check"]
    assert show("mist.html").level == "Good"
    bad = show("bad.html")
    assert "up to 3.0 px from" in bad.text("#verdict")
    assert "stage repeats" not in bad.text("#verdict")
    assert bad.tab.locator("button[aria-pressed=true]").first.inner_text() == "Residual"


def test_an_image_that_records_no_job_is_shown_but_not_judged(show):
    do("report a.tif")
    assert show("a.html").level == "Unjudged"


def test_an_empty_correction_has_failed(show):
    tifffile.imwrite("empty.tif", np.full((64, 64), np.nan, np.float32))
    do("correct empty.tif --bayer RGGB -o out.tif --report live.html")
    do("report out.tif")
    assert [show(name).level for name in ("live.html", "out.html")] == ["Failed", "Failed"]


def test_the_same_band_of_each_image_is_compared():
    for name in "ab":
        image = tifffile.imread(f"{name}.tif")
        bands = np.stack([np.abs(image - image.mean()), image])
        tifffile.imwrite(f"{name}2.tif", bands, planarconfig="separate", photometric="minisblack")
    do("coregister a2.tif b2.tif --band 2 -o fitted.tif --save-field f.tif")
    do("resample b2.tif --offsets f.tif -o warped.tif --report live.html")
    do("resample b2.tif --offsets f.tif --band 2 -o one.tif")
    for name in ("fitted", "one"):
        do(f"report {name}.tif")
    after = {name: likeness(f"{name}.html")[1] for name in ("fitted", "one", "live")}
    assert min(after["fitted"], after["one"], after["live"]) > 0.9


def test_another_runs_field_is_not_taken_for_the_models(show):
    do("coregister a.tif b.tif -o out.tif --save-field f.tif --save-model m.tif")
    do("offsets b.tif a.tif -o f.tif --overwrite")
    do("report out.tif")
    assert "Model residuals" not in show("out.html").names("section")


@pytest.mark.parametrize("mosaic", ["m.ome.tif", "m.ome.zarr"])
def test_a_mosaic_is_shown_from_its_pyramid(show, mosaic):
    do("simulate scan --tiles 2x3 --size 400 --shading 0")
    do(f"stitch scan/tiles.csv -o {mosaic} --preview tiles.png")
    do(f"report {mosaic} -o r.html --preview saved.png --memory 30M")
    page = show("r.html")
    assert page.tab.evaluate("data.pictures[0].lattice.down") == 2
    tiles, saved = (
        np.asarray(Image.open(name).convert("L").resize((60, 40)), float)
        for name in ("tiles.png", "saved.png")
    )
    assert np.corrcoef(tiles[2:-2, 2:-2].ravel(), saved[2:-2, 2:-2].ravel())[0, 1] > 0.8


def test_each_window_size_and_time_slice_has_its_own(show):
    do("offsets a.tif b.tif -o f.tif --window 32,64 --unmerged --report r.html")
    do("simulate t1 --tiles 1x2 --size 200")
    shutil.copytree("t1", "t2")
    do("stitch t{t}/tile_r{rr}_c{cc}.tif --report s.html")
    assert sorted(map(str, Path().glob("*.html"))) == ["r-32.html", "r-64.html", "s-t1.html", "s-t2.html"]
    do("report f-32.tif")
    command = show("f-32.html").text("#command")
    assert "-o f.tif" in command
    assert "--unmerged" in command


def test_a_report_changes_no_result():
    do("coregister a.tif b.tif -o plain.tif")
    do("coregister a.tif b.tif -o shown.tif --report r.html --threads 1")
    assert Path("plain.tif").read_bytes() == Path("shown.tif").read_bytes()


def test_bad_names_are_refused_before_the_work():
    Path("old.html").write_text("earlier")
    shutil.copy("a.tif", "a.png")
    job = "offsets a.png b.tif -o f.tif"
    assert "already exists" in refusal(f"{job} --report old.html")
    assert "ends in .html" in refusal(f"{job} --report r.pdf")
    assert "absent/r.html" in refusal(f"{job} --report absent/r.html")
    assert "also an input" in refusal(f"{job} --preview a.png --overwrite")
    assert "a report of this field needs" in refusal(f"{job} --step 1 --window 8 --memory 4M --report r.html")
    assert "absent.tif" in refusal("report absent.tif")
    do(job)
    assert "also an input" in refusal("report f.tif --preview a.png --overwrite")
    assert "also an input" in refusal("report f.tif --reference a.tif --preview a.png --overwrite")
    assert "also an input" in refusal("resample b.tif --offsets f.tif -o o.tif --preview a.png --overwrite")
    do("offsets b.tif a.png -o g.tif")
    assert "also an input" in refusal("report g.tif --preview a.png --overwrite")
    tifffile.imwrite("small.tif", np.zeros((9, 9), np.uint8))
    assert "--reference: small.tif: is 9" in refusal("report f.tif --reference small.tif")


def test_a_huge_image_is_shown_within_the_memory_allowed():
    side = 30_000
    with Path("huge.raw").open("wb") as file:
        file.truncate(side * side)
    words = f"offsets huge.raw huge.raw --shape {side} --dtype uint8 --step 3000 -o f.tif"
    assert peak_of(*words.split(), "--report=r.html", "--memory=256M", "--quiet") < 256 << 20

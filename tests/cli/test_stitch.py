"""Runs `subpix stitch` as a user would.

SUBPIX=build/release/bin/subpix pytest tests/cli
"""

import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from time import sleep

import numpy as np
import pytest
import tifffile
from command import SUBPIX, run, table

NIST = Path(__file__).parents[3] / "shared/data/stitch/nist-test-5x5"


def stitch(*words):
    done = run("stitch", *words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def positions(path):
    return np.array([(float(row["x"]), float(row["y"])) for row in table(path)])


def tile_name(k):
    return table("scan/tiles.csv")[k]["file"]


@pytest.fixture(autouse=True)
def scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = run("simulate", "scan", "--tiles", "3x3", "--size", "160x200", "--overlap", "20")
    assert done.returncode == 0, done.stderr
    return [tifffile.imread(f"scan/{tile_name(k)}") for k in range(9)]


def assert_true_positions(path, limit=0.1):
    np.testing.assert_allclose(positions(path), positions("scan/truth.csv"), atol=limit)


def test_positions_seams_and_summary():
    summary = stitch("scan/tiles.csv", "--positions", "p.csv", "--seams", "s.csv")
    assert Path("p.csv").read_text().startswith("file,x,y")
    assert_true_positions("p.csv")
    assert list(positions("p.csv").min(axis=0)) == [0, 0]
    assert summary["seams"] == {"total": 12, "measured": 12, "guided": 0, "inferred": 0, "rejected": 0}
    assert not summary["doubtful"]
    assert summary["warnings"] == []
    assert summary["stage"]["overlap"]["across"] == pytest.approx(20, abs=1.5)
    assert [seam["status"] for seam in table("s.csv")] == ["measured"] * 12


def test_a_blank_tile_is_inferred_with_a_warning(scan):
    tifffile.imwrite(f"scan/{tile_name(8)}", np.full_like(scan[8], 100))
    done = run("stitch", "scan/tiles.csv", "--seams", "s.csv")
    assert done.returncode == 0
    assert "warning" in done.stderr
    assert "2 separate groups" in done.stderr
    assert "inferred" in done.stdout
    inferred = [seam for seam in table("s.csv") if seam["status"] == "inferred"]
    assert [Path(seam["second"]).name for seam in inferred] == [tile_name(8)] * 2
    assert inferred[0]["residual_x"] == ""


def test_flipped_axes_are_reported():
    lines = [f"{row['file']},{row['x']},{-float(row['y'])}\n" for row in table("scan/truth.csv")]
    Path("scan/stage.csv").write_text("file,x,y\n" + "".join(lines))
    done = run("stitch", "scan/stage.csv", "--positions", "p.csv")
    assert "y grows upward" in done.stdout
    assert_true_positions("p.csv")


def test_reused_stage_positions_are_turned_to_fit_the_images():
    lines = [f"{row['file']},{row['x']},{-float(row['y'])}\n" for row in table("scan/truth.csv")]
    Path("scan/stage.csv").write_text("file,x,y\n" + "".join(lines))
    (warning,) = stitch("scan/stage.csv", "--reuse", "scan/stage.csv", "--positions", "p.csv")["warnings"]
    assert "y grows upward" in warning
    assert_true_positions("p.csv", 1e-3)


@pytest.mark.parametrize(("sizes", "scale"), [((None, None), 0.5), ((1, 2), 0.5), ((1, 1), 1)])
def test_reused_positions_follow_binning_but_not_cropping(scan, sizes, scale):
    shutil.copytree("scan", "small")
    for k, tile in enumerate(scan):
        small = tile[::2, ::2] if scale < 1 else tile[:80, :100]
        for folder, pixels, size in zip(("scan", "small"), (tile, small), sizes, strict=True):
            stated = {"resolution": (1e4 / size,) * 2, "resolutionunit": "CENTIMETER"} if size else {}
            tifffile.imwrite(f"{folder}/{tile_name(k)}", pixels, **stated)
    assert not stitch("small/tiles.csv", "--reuse", "scan/truth.csv", "--positions", "p.csv")["warnings"]
    np.testing.assert_allclose(positions("p.csv"), scale * positions("scan/truth.csv"), atol=1e-3)


def test_reused_positions_that_the_tiles_contradict_in_scale_draw_a_warning():
    lines = [
        f"{row['file']},{2 * float(row['x'])},{2 * float(row['y'])}\n" for row in table("scan/truth.csv")
    ]
    Path("scan/wide.csv").write_text("file,x,y\n" + "".join(lines))
    assert "0.500 times as far" in stitch("scan/tiles.csv", "--reuse", "scan/wide.csv")["warnings"][0]


@pytest.mark.parametrize("flags", [[], ["--reuse", "scan/two.csv"]])
@pytest.mark.parametrize("gap", [0, 1.5, 6])
def test_two_files_on_one_place_are_named(flags, gap):
    shutil.copy(f"scan/{tile_name(4)}", "scan/other.tif")
    rows = [(row["file"], float(row["x"]), row["y"]) for row in table("scan/truth.csv")]
    rows.append(("other.tif", rows[4][1] + gap, rows[4][2]))
    Path("scan/two.csv").write_text("file,x,y\n" + "".join("{},{},{}\n".format(*row) for row in rows))
    assert_refused(["scan/two.csv", "-o", "m.tif", *flags], tile_name(4), "other.tif", "one place")


def test_positions_with_and_without_a_unit_are_named(scan):
    Path("ome").mkdir()
    for k, unit in enumerate(["\u00b5m", "reference frame"]):
        plane = {"PositionX": [160 * k], "PositionY": [0], "PositionXUnit": [unit], "PositionYUnit": [unit]}
        tifffile.imwrite(f"ome/{k}.tif", scan[k], ome=True, metadata={"PhysicalSizeX": 1, "Plane": plane})
    assert_refused(["ome"], "0.tif: its stage position has a unit", "1.tif has none")


def test_a_match_far_from_the_stage_that_nothing_checks_is_doubtful():
    rows = table("scan/truth.csv")[:3]
    lines = [f"{row['file']},{float(row['x']) + 35 * (k == 2)},{row['y']}\n" for k, row in enumerate(rows)]
    Path("scan/row.csv").write_text("file,x,y\n" + "".join(lines))
    summary = stitch("scan/row.csv")
    assert summary["seams"]["measured"] == 2
    assert summary["doubtful"]
    assert "no other seam checks that" in summary["warnings"][0]


def test_a_repeating_specimen_is_placed_but_not_called_good():
    rows, cols = np.indices((160, 200))
    lines = []
    for k, (y, x) in enumerate(positions("scan/truth.csv")[:, ::-1]):
        tile = 2000 + 500 * (np.sin((rows + y) / 3.1) + 1) * (np.sin((cols + x) / 3.7) + 1)
        tifffile.imwrite(f"scan/{tile_name(k)}", tile.astype("uint16"))
        lines.append(f"{tile_name(k)},{x + k % 2},{y - k % 3}\n")
    Path("scan/stage.csv").write_text("file,x,y\n" + "".join(lines))
    summary = stitch("scan/stage.csv", "--positions", "p.csv", "--report", "r.html")
    assert summary["repeating_seams"] == summary["seams"]["inferred"] == 12
    assert summary["doubtful"]
    assert_true_positions("p.csv")
    assert "the specimen repeats" in Path("r.html").read_text()


@pytest.mark.parametrize("flag", ["--positions", "--mist-positions", "--fiji-positions"])
def test_saved_positions_serve_as_a_layout_and_for_reuse(flag):
    stitch("scan/tiles.csv", flag, "saved.txt")
    stitch("saved.txt", "--positions", "again.csv")
    assert_true_positions("again.csv")
    assert "seams" not in stitch("scan/tiles.csv", "--reuse", "saved.txt", "--positions", "reused.csv")
    assert_true_positions("reused.csv", 0.6 if "mist" in flag else 0.1)


def test_a_scan_given_again_as_a_second_cycle_comes_out_the_same():
    """https://github.com/labsyspharm/ashlar/issues/134"""
    shutil.copytree("scan", "cycle2")
    stitch("scan/tiles.csv", "--positions", "p.csv", "-o", "first.ome.tif")
    stitch("cycle2/tiles.csv", "--reuse", "p.csv", "-o", "second.ome.tif")
    # The file rounds positions to 0.0001 px, which may tip the rounding of a sample.
    np.testing.assert_allclose(tifffile.imread("second.ome.tif"), tifffile.imread("first.ome.tif"), atol=1)


def test_one_channel_registers_and_all_are_assembled(scan):
    for k, tile in enumerate(scan):
        metadata = {"axes": "CYX", "Channel": {"Name": ["blank", "DAPI"]}}
        pixels = np.stack([np.full_like(tile, 7), tile])
        tifffile.imwrite(f"scan/{tile_name(k)}", pixels, ome=True, metadata=metadata)
    assert stitch("scan/tiles.csv")["doubtful"]
    for channel in ("2", "DAPI"):
        stitch(
            "scan/tiles.csv", "--channel", channel, "--positions", "p.csv", "-o", "m.ome.tif", "--overwrite"
        )
        assert_true_positions("p.csv")
    mosaic = tifffile.imread("m.ome.tif")
    assert mosaic.shape[0] == 2
    assert (mosaic[0, 20:-20, 20:-20] == 7).all()


@pytest.fixture
def series(scan):
    """The words that name two time slices."""
    for time in (1, 2):
        for k, tile in enumerate(scan):
            tifffile.imwrite(f"t{time}_p{k + 1}.tif", tile + time)
    return ["t{t}_p{p}.tif", "--grid", "3x3"]


def test_each_time_slice_gets_its_own_outputs(series):
    summary = stitch(*series, "--positions", "p.csv", "-o", "m.ome.tif")
    assert [part["time"] for part in summary["slices"]] == [1, 2]
    assert_true_positions("p-t2.csv")
    first, second = (tifffile.imread(f"m-t{time}.ome.tif")[20:-20, 20:-20] for time in (1, 2))
    assert np.median(second.astype(int) - first) == 1


def test_each_time_slice_reuses_its_own_positions(series):
    stitch(*series, "--positions", "p.csv")
    Path("p-t2.csv").rename("p-t02.csv")
    slices = stitch(*series, "--reuse", "p.csv")["slices"]
    assert [part["reuse"]["file"] for part in slices] == ["p-t1.csv", "p-t02.csv"]
    Path("p-t02.csv").unlink()
    assert_refused([*series, "--reuse", "p.csv", "-o", "m.tif"], "neither p.csv nor p-t2.csv")


def test_an_error_names_the_slices_that_were_finished(series):
    Path("t2_p5.tif").write_text("damaged")
    done = run("stitch", *series, "--positions", "p.csv")
    assert done.returncode == 2
    assert "complete: p-t1.csv\n" in done.stderr
    assert_true_positions("p-t1.csv")


def test_an_interruption_names_the_slices_that_were_finished(series):
    # A pipe in place of the second slice's positions holds the run there.
    stitch(*series, "--positions", "p.csv")
    text = Path("p-t2.csv").read_text()
    Path("p-t2.csv").unlink()
    os.mkfifo("p-t2.csv")
    command = [SUBPIX, "stitch", *series, "--reuse", "p.csv", "-o", "m.tif"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            with suppress(OSError):  # Opening fails until the run has reached the pipe.
                pipe = os.open("p-t2.csv", os.O_WRONLY | os.O_NONBLOCK)
                process.send_signal(signal.SIGTERM)
                os.write(pipe, text.encode())
                os.close(pipe)
                break
            sleep(0.01)
        errors = process.communicate()[1]
    assert process.returncode == -signal.SIGTERM
    assert "complete: m-t1.tif\n" in errors
    assert "nothing was written" not in errors
    assert [path.name for path in Path().glob("m-*.tif")] == ["m-t1.tif"]


def test_pairing_by_cell_is_reported_and_checked(series):
    stitch("scan/tiles.csv", "--positions", "p.csv")
    words = [*series, "--time", "1", "--reuse", "p.csv"]
    done = run("stitch", *words)
    assert "paired by row and column" in done.stdout
    assert done.stderr == ""
    assert "same origin and numbering" in stitch(*words, "--numbering", "columns")["warnings"][0]


def test_a_layout_reused_as_positions_keeps_its_stage_unit():
    lines = [
        f"{row['file']},{float(row['x']) / 2},{float(row['y']) / 2}\n" for row in table("scan/truth.csv")
    ]
    Path("scan/um.csv").write_text("file,x,y\n" + "".join(lines))
    units = ["--stage-unit", "um", "--pixel-size", "0.5"]
    stitch("scan/um.csv", "--reuse", "./scan/um.csv", *units, "--positions", "p.csv")
    assert_true_positions("p.csv")


@pytest.mark.parametrize(("level", "words"), [(1, "taken for a ratio"), (900, "taken for a raw image")])
def test_the_summary_says_what_the_flat_was_taken_for(scan, level, words):
    tifffile.imwrite("flat.tif", np.full_like(scan[0], level))
    assert words in run("stitch", "scan/tiles.csv", "-o", "m.tif", "--flat", "flat.tif").stdout


def test_channel_names_lose_their_outer_spaces():
    stitch("scan/tiles.csv", "-o", "m.tif", "--channel-names", " Alexa 488 ")
    assert 'Name="Alexa 488"' in tifffile.tiffcomment("m.tif")


@pytest.mark.skipif(not NIST.exists(), reason="needs the real scans")
def test_a_mist_pattern_gives_the_same_positions_as_a_table():
    stitch(NIST / "tiles.csv", "--positions", "a.csv")
    pattern = NIST / "ImageName_t{tt}_p{pp}.tif"
    stitch(pattern, "--grid", "5x5", "--numbering", "columns", "--time", "1", "--positions", "b.csv")
    by_name = [np.argsort([row["file"] for row in table(name)]) for name in ("a.csv", "b.csv")]
    np.testing.assert_allclose(positions("a.csv")[by_name[0]], positions("b.csv")[by_name[1]], atol=0.6)


def assert_refused(words, *causes):
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    done = run("stitch", *words)
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1
    for cause in causes:
        assert cause in done.stderr
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


OUTPUTS = ["--positions", "p.csv", "-o", "m.ome.tif"]


def test_an_unreadable_tile_is_named():
    tile = Path("scan", tile_name(4))
    tile.write_bytes(tile.read_bytes()[:30000])
    assert_refused(["scan/tiles.csv", *OUTPUTS], tile.name)


def test_a_duplicate_cell_is_named():
    with Path("scan/tiles.csv").open("a") as file:
        file.write(f"{tile_name(0)},1,1\n")
    assert_refused(["scan/tiles.csv", *OUTPUTS], "tiles.csv", "11")


def test_tiles_that_are_not_read_are_not_replaced(series):
    outside = ["scan/tiles.csv", "--sub-grid", "0,0,2x2", "-o", f"scan/{tile_name(8)}"]
    assert_refused([*outside, "--overwrite"], "also an input")
    assert_refused([*series, "--time", "1", "-o", "t2_p1.tif", "--overwrite"], "also an input")


def test_a_zarr_that_holds_an_input_or_an_output_is_not_replaced():
    stitch("scan/tiles.csv", "-o", "m.zarr")
    assert_refused(
        ["scan/tiles.csv", "-o", "m.zarr", "--seams", "m.zarr/s.csv", "--overwrite"], "lies in m.zarr"
    )
    Path("scan").rename("m.zarr/scan")
    Path("link").symlink_to("m.zarr/scan")
    assert_refused(["link/tiles.csv", "-o", "m.zarr/", "--overwrite"], "holds the input link/")


def test_a_later_slice_is_checked_before_any_work(series, scan):
    stitch("scan/tiles.csv", "-o", "m-t2.zarr")
    assert_refused([*series, "-o", "m.zarr"], "m-t2.zarr: already exists")
    tifffile.imwrite("m-t2.tif", scan[0])
    assert_refused([*series, "-o", "m.tif", "--dark", "m-t2.tif", "--overwrite"], "also an input")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["scan/none_{rr}_{cc}.tif", *OUTPUTS], "none_{rr}_{cc}.tif"),
        (["scan/tiles.csv", "--channel", "3", *OUTPUTS], "no channel '3'"),
        (["scan/tiles.csv", "--overlap", "100", *OUTPUTS], "--overlap"),
        (["scan/tiles.csv", "--positions", "scan/truth.csv"], "already exists"),
        (["scan/tiles.csv", "--positions", "p.xlsx"], "p.xlsx: would hold CSV"),
        (["scan/tiles.csv", "--seams", "s.JSON"], "s.JSON: would hold CSV"),
        (["scan/tiles.csv", "--fiji-positions", "p.csv"], "p.csv: would hold Fiji's text"),
        (["scan/tiles.csv", "--positions", "scan/tiles.csv", "--overwrite"], "also an input"),
        (["scan/tiles.csv", "--positions", "p.csv", "--seams", "p.csv"], "two outputs"),
        (["scan/tiles.csv", "--reuse", "scan/truth.csv", "--seams", "s.csv"], "--reuse"),
        (["scan/tiles.csv", "--reuse", "scan/truth.csv", "--bin", "2"], "--bin: nothing is registered"),
        (["scan/tiles.csv", "--blend", "average"], "--blend: applies only to a mosaic"),
        (["scan/tiles.csv", "--whole-pixels"], "--whole-pixels: applies only to a mosaic"),
        (
            ["scan/tiles.csv", "--dark", "scan/truth.csv", "--seams", "scan/truth.csv", "--overwrite"],
            "--dark",
        ),
        (["scan/tiles.csv", "--whole-pixels", "--kernel", "spline", *OUTPUTS], "--kernel"),
        (["scan/tiles.csv", "--blend", "average", "--alpha", "2", *OUTPUTS], "--alpha"),
        (["scan/tiles.csv", "--stage-unit", "um"], "--stage-unit: applies only"),
        (["scan/tiles.csv", "--sub-grid", "1,1,3x2"], "rows are 0 to 2 and columns 0 to 2"),
        (["scan/*.tif"], "letters in braces"),
        (["scan/*_{cc}.tif"], "letters in braces"),
    ],
)
def test_bad_usage_changes_nothing(words, cause):
    assert_refused(words, cause)

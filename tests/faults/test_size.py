"""--memory is a bound, indices are 64-bit, and what is past a limit is refused at once."""

import re
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import SUBPIX, peak_of, read_field, run

MIB = 1 << 20


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def capped(*words, memory=512 * MIB):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    command = [SUBPIX, *map(str, words), "--device=cpu", "--threads=2"]
    return subprocess.run(command, preexec_fn=cap, capture_output=True, text=True, check=False)


def blank(name, rows, cols, kind="Float32"):
    Path(name).write_text(
        f'<VRTDataset rasterXSize="{cols}" rasterYSize="{rows}">'
        f'<VRTRasterBand dataType="{kind}" band="1"/></VRTDataset>'
    )
    return name


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """A compressed pair, each of 190 MiB when decoded."""
    folder = tmp_path_factory.mktemp("wide")
    assert run("simulate", folder / "a.tif", folder / "b.tif", "--size", 1024).returncode == 0
    for name in ("a.tif", "b.tif"):
        image = np.tile(tifffile.imread(folder / name)[:, :64], (1, 380))
        tifffile.imwrite(
            folder / name, image, compression="zlib", compressionargs={"level": 1}, rowsperstrip=4
        )
    return folder / "a.tif", folder / "b.tif"


@pytest.mark.parametrize("job", ["offsets", "coregister"])
def test_memory_bounds_the_process_and_changes_nothing(wide, job):
    words = [job, *wide, "--window", 32, "--search", 4, "--step", "64x256"]
    assert peak_of(*words, "-o", "ample.tif") > 160 * MIB
    assert peak_of(*words, "-o", "tight.tif", "--memory", "160M") < 160 * MIB
    assert np.array_equal(tifffile.imread("tight.tif"), tifffile.imread("ample.tif"), equal_nan=True)


def test_the_default_keeps_within_the_processs_limit(wide):
    done = capped(
        "offsets", *wide, "--window", 32, "--search", 4, "--step", "64x256", "-o", "f.tif", memory=256 * MIB
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("flags", [[], ["--passes", 2], ["--strain"], ["--search", "auto"]])
def test_the_memory_that_a_refusal_asks_for_is_enough(flags):
    assert run("simulate", "a.tif", "b.tif", "--size", 256).returncode == 0
    words, memory = ["offsets", "a.tif", "b.tif", "-o", "f.tif", "--window", 16, "--step", 4, *flags], "64K"
    for _ in range(4):  # Each stage speaks for itself.
        done = run(*words, "--memory", memory)
        if done.returncode == 0:
            break
        memory = re.search(r"--memory: .* needs at least (\d+M)", done.stderr)[1]
    assert done.returncode == 0
    assert memory != "64K"


def test_a_field_that_is_read_counts_too():
    image = blank("flat.vrt", 600, 600)
    assert (
        run("offsets", image, image, "-o", "f.tif", "--window", 8, "--search", 1, "--step", 2).returncode == 0
    )
    for words in (["compare", "f.tif", "f.tif"], ["resample", image, "--offsets", "f.tif", "-o", "r.tif"]):
        assert "the field f.tif needs at least" in run(*words, "--memory", "8M").stderr


def test_pixels_past_two_to_the_31_are_found_and_written():
    rows, cols, side = 66_000, 66_000, 256  # Past 2^32, too.
    assert (
        run(
            "simulate", "a.tif", "b.tif", "--size", side, "--pattern", "texture", "--shift", "2,-3"
        ).returncode
        == 0
    )
    for name in "ab":
        image = np.memmap(f"{name}.raw", "f4", "w+", shape=(rows, cols))
        image[-side:, -side:] = tifffile.imread(f"{name}.tif")
        image.flush()
    raw = ["--shape", f"{rows}x{cols}", "--dtype", "float32"]
    start = rows - side + 40
    done = run("offsets", "a.raw", "b.raw", *raw, "-o", "f.tif", f"--start={start},{start}")
    assert done.returncode == 0, done.stderr
    bands = read_field("f.tif")[0]
    assert bands["down"].size == 25
    np.testing.assert_allclose(bands["down"], 2, atol=0.1)
    np.testing.assert_allclose(bands["across"], -3, atol=0.1)

    corner = f"--shift={rows - side},{cols - side}"
    done = run("resample", "b.raw", *raw, "--like", "b.tif", corner, "--kernel", "nearest", "-o", "cut.tif")
    assert done.returncode == 0, done.stderr
    assert np.array_equal(tifffile.imread("cut.tif"), tifffile.imread("b.tif"))


@pytest.mark.parametrize(
    ("side", "words", "limit"),
    [
        (2**28 + 1, ["offsets"], "268435456"),
        (2**28 + 1, ["coregister"], "268435456"),
        (2**28 + 1, ["disparity", "--range", "0:8"], "268435456"),
        (100_000, ["offsets", "--step", 1], "2^32"),
        (100_000, ["offsets", "--window", 1025], "1024"),
        (100_000, ["offsets", "--search", 513], "512"),
        (100_000, ["offsets", "--step", 4, "--passes", 2], "needs at least"),
        (100_000, ["offsets", "--step", 4, "--strain"], "needs at least"),
        (100_000, ["coregister", "--step", 4], "needs at least"),
        (100_000, ["disparity", "--range", "0:8"], "needs at least"),
    ],
)
def test_past_a_limit_is_refused_at_once(side, words, limit):
    image = blank("huge.vrt", side, side)
    done = capped(words[0], image, image, *words[1:], "-o", "out.tif")
    assert done.returncode == 2, done.stderr
    assert limit in done.stderr
    assert [path.name for path in Path().iterdir()] == [image]

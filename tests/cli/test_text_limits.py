"""The limits on text inputs, met through the command under a cap on memory and CPU time."""

import json
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import SUBPIX

TOO_MANY = 500_001
STITCH = "stitch given"
REUSE = "stitch tiles.csv --reuse given"
OME = "stitch given.ome"
RIG = "disparity a.tif a.tif --range 0:4 -o d.tif --rig given"


def capped(words):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (768 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)

    command = [SUBPIX, *words.split(), "--device=cpu", "--threads=2"]
    # OpenBLAS, which GDAL may load, reserves memory for every core.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(
        command, capture_output=True, text=True, check=False, preexec_fn=cap, env=environment
    )


def assert_refused(words, limit):
    done = capped(words)
    assert done.returncode == 2, done.stderr
    assert done.stderr.endswith(f"has more than {limit}, which is the limit\n")


@pytest.fixture(autouse=True)
def one_tile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("a.tif", np.zeros((32, 32), np.uint8))
    Path("tiles.csv").write_text("file,row,col\na.tif,0,0\n")
    Path("given.ome").symlink_to("given")


@pytest.mark.parametrize(
    ("words", "limit"),
    [
        (STITCH, "134,217,728 bytes (128 MiB)"),
        (REUSE, "134,217,728 bytes (128 MiB)"),
        (OME, "268,435,456 bytes (256 MiB) of OME-XML"),
        (RIG, "65,536 bytes (64 KiB)"),
    ],
)
def test_a_huge_file_is_not_read(words, limit):
    Path("given").write_text("text\n" * 1000)
    os.truncate("given", 8 << 30)
    assert_refused(words, limit)


def test_an_endless_file_is_not_read_to_its_end():
    assert_refused(REUSE.replace("given", "/dev/zero"), "134,217,728 bytes (128 MiB)")


@pytest.mark.parametrize(
    ("words", "start", "piece", "count", "end", "limit"),
    [
        (STITCH, "file,x,y\n", "a,0,0\n", TOO_MANY, "", "500,000 tiles"),
        (REUSE, "dim = 2\n", "a;;(0,0)\n", TOO_MANY, "", "500,000 tiles"),
        (REUSE, "", "file:a;position:(0,0);grid:(0,0)\n", TOO_MANY, "", "500,000 tiles"),
        (OME, "<OME>", "<Image/>", TOO_MANY, "</OME>", "500,000 tiles"),
        (STITCH, "file,x,y\n", "\n", 40_000_000, "", "2,000,000 lines"),
        (STITCH, "file,x,y", ",", 40_000_000, "", "65,536 bytes on one line"),
        (
            OME,
            '<OME><Image><Pixels SizeT="2',
            "0",
            9,
            '"/></Image></OME>',
            "1,000,000 channels, focal planes or time points",
        ),
    ],
)
def test_too_many_are_refused(words, start, piece, count, end, limit):
    Path("given").write_text(start + piece * count + end)
    assert_refused(words, limit)


@pytest.mark.parametrize(
    ("words", "text"),
    [(OME, "<OME>" + "<a>" * 30_000 + "</a>" * 30_000 + "</OME>"), (RIG, "[" * 30_000 + "]" * 30_000)],
    ids=["XML", "JSON"],
)
def test_deep_nesting_is_refused(words, text):
    Path("given").write_text(text)
    assert_refused(words, "100 levels of nesting")


def test_every_row_of_a_spreadsheet_is_within_the_limits():
    Path("given").write_text("file;x;y\r\na.tif;0;0\r\n" + ";;\r\n" * (2**20 - 2))
    assert capped(STITCH).returncode == 0


def test_positions_are_reused_for_thousands_of_tiles_with_one_base_name():
    """Comparing each tile's folders with every line's would take minutes."""
    count = 8000
    for k in range(count):
        Path(f"Pos{k}").mkdir()
        os.link("a.tif", f"Pos{k}/a.tif")
    Path("tiles.csv").write_text("file,row,col\n" + "".join(f"Pos{k}/a.tif,0,{k}\n" for k in range(count)))
    Path("given").write_text(
        "file,x,y\n" + "".join(f"moved/Pos{k}/a.tif,{k},0\n" for k in reversed(range(count)))
    )
    done = capped(REUSE + " --positions p.csv --json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["reuse"]["paired_by"] == "name"
    assert np.loadtxt("p.csv", delimiter=",", skiprows=1, usecols=1).tolist() == list(range(count))

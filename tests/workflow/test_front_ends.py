"""C++, the command and Python run each job through one library, so they write the same bytes."""

import contextlib
import re
import shlex
import subprocess
from pathlib import Path

import subpix
from command import SUBPIX, succeed

# Each spells its values differently from the other two front ends where it can. run_each.cpp is the third.
COMMANDS = """
simulate scan --tiles 2 --size 192x256
offsets ../a.tif ../b.tif --strain --prior 0.0,-4 --window 32X48 -o field.tif --preview field.png
resample ../b.tif --taps +6 --kernel sinc --offsets field.tif -o warped.img
coregister ../a.tif ../b.tif -o aligned.tif --window 32x32 --model affine --save-model model.tif
stitch scan/tiles.csv -o mosaic.ome.zarr --positions positions.csv --alpha 2.50 --channel-names DAPI
disparity ../a.tif ../b.tif -o disparity.tif --range 0:8.0
correct ../a.tif -o colour.tif --bayer rggb
"""


def from_the_command():
    for command in COMMANDS.strip().splitlines():
        succeed(*shlex.split(command), "--device=cpu")


def from_python():
    pair, cpu = ("../a.tif", "../b.tif"), {"device": "cpu"}
    subpix.simulate_scan("scan", (2, 2), size=(192, 256))
    subpix.offsets(
        *pair, "field.tif", window=(32, 48), prior=(0, -4), strain=True, preview="field.png", **cpu
    )
    subpix.resample(pair[1], "warped.img", offsets="field.tif", kernel="sinc", taps=6.0, **cpu)
    subpix.coregister(*pair, "aligned.tif", model="affine", window=32, save_model="model.tif", **cpu)
    subpix.stitch(
        "scan/tiles.csv",
        "mosaic.ome.zarr",
        positions="positions.csv",
        alpha=2.5,
        channel_names=["DAPI"],
        **cpu,
    )
    subpix.disparity(pair, "disparity.tif", range=(0, 8), **cpu)
    subpix.correct(pair[0], "colour.tif", bayer="RGGB", **cpu)


def from_cpp():
    subprocess.run([SUBPIX.with_name("run_each_workflow")], check=True)


def test_a_report_spells_options_as_flags_and_quotes_only_those_that_were_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    succeed("simulate", "a.tif", "b.tif", "--size=256")
    subpix.coregister("a.tif", "b.tif", "c.tif", window=32, report="c.html")
    page = re.sub("</?span[^>]*>", "", Path("c.html").read_text())
    assert "subpix coregister a.tif b.tif -o c.tif --report c.html --window 32<" in page
    succeed("offsets", "a.tif", "b.tif", "-o", "f.tif", "--min-peak=0.999", "--report=f.html")
    assert "--min-snr" in Path("f.html").read_text()
    assert "`min-" not in Path("f.html").read_text()


def test_every_job_writes_identical_files_from_each_front_end(tmp_path):
    succeed(
        "simulate",
        tmp_path / "a.tif",
        tmp_path / "b.tif",
        "--size=192x256",
        "--shift=0,-4.5",
        "--pattern=texture",
    )
    written = []
    for front_end in (from_cpp, from_the_command, from_python):
        (folder := tmp_path / front_end.__name__).mkdir()
        with contextlib.chdir(folder):
            front_end()
            written.append({str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()})
    cpp, *others = written
    assert {"field.tif", "field.png", "warped.img.hdr", "model.tif", "positions.csv", "colour.tif"} <= set(
        cpp
    )
    for files in others:
        assert set(files) == set(cpp)
        assert [name for name in cpp if files[name] != cpp[name]] == []

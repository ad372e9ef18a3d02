"""Every command gives the results that frozen.json holds, so that a change of structure alters none.

When a result is meant to change, run this file as a script to write frozen.json again.
"""

import json
import os
import shlex
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from command import succeed, table

FROZEN = Path(__file__).with_name("frozen.json")
COMMANDS = """
simulate a.tif b.tif --size 256x320 --shift 3.25,-2.5 --flow 1 --truth truth.tif
simulate c.tif d.tif --size 192x256 --shift=0,-4.5 --pattern texture --seed 3
simulate scan --tiles 2x3 --size 192x256 --overlap 20
offsets a.tif b.tif -o plain.tif
offsets c.tif d.tif -o pinned.tif --window 32x48 --search 8 --step 24 --prefilter highpass \
--passes 1 --fill --strain
offsets c.tif d.tif -o sizes.tif --window 32,64 --unmerged --prior 0,-4 --no-data 0
compare plain.tif truth.tif
resample b.tif --offsets plain.tif -o warped.tif
resample d.tif --shift 0.5,-4.5 --kernel sinc --taps 6 -o shifted.tif
coregister c.tif d.tif -o aligned.tif --window 32 --model affine \
--save-field measured.tif --save-model model.tif
stitch scan/tiles.csv -o mosaic.ome.tif --positions positions.csv --seams seams.csv
disparity c.tif d.tif --range 0:8 -o disparity.tif --fused fused.tif
correct c.tif --bayer RGGB -o colour.tif
""".strip().splitlines()
# These depend on the machine.
VARYING = ("seconds", "per_second", "threads", "correlator")


def described(path):
    """A table's numbers, or a raster's metadata, its shape and a scatter of its values."""
    if path.suffix == ".csv":
        return table(path)
    with tifffile.TiffFile(path) as file:
        values = file.asarray()
        tag = file.pages[0].tags.get("GDAL_METADATA")
        items = ElementTree.fromstring(tag.value) if tag else ()
    picked = values.ravel()[np.linspace(0, values.size - 1, 47).astype(int)]
    return {
        "metadata": " | ".join(
            sorted(f"{item.get('name')}={item.text}" for item in items if item.get("sample") is None)
        ),
        "shape": f"{values.dtype} {values.shape}",
        "missing": int(np.isnan(values).sum()),
        "values": " ".join(f"{value:.6g}" for value in picked.real),
    }


def steady(summary):
    if isinstance(summary, list):
        return [steady(item) for item in summary]
    if isinstance(summary, dict):
        return {key: steady(value) for key, value in summary.items() if not key.endswith(VARYING)}
    return summary


def results():
    """Runs the commands in the working folder."""
    found = {}
    for command in COMMANDS:
        before = set(Path().iterdir())
        found[command] = steady(succeed(*shlex.split(command), "--device=cpu"))
        found |= {
            path.name: described(path) for path in sorted(set(Path().iterdir()) - before) if path.is_file()
        }
    return found


def leaves(value, place=""):
    """Each number or word in a result, by its place."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {key: leaf for name, item in items for key, leaf in leaves(item, f"{place}/{name}").items()}
    try:
        return {f"{place}[{k}]": float(word) for k, word in enumerate(str(value).split(" "))}
    except ValueError:
        return {place: value}


def test_results_are_as_they_were_frozen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = leaves(json.loads(FROZEN.read_text()))
    assert len(expected) > 1000
    # Instruction sets differ in rounding.
    assert leaves(results()) == {
        place: pytest.approx(leaf, rel=2e-3, abs=2e-3, nan_ok=True) if isinstance(leaf, float) else leaf
        for place, leaf in expected.items()
    }


if __name__ == "__main__":
    target = FROZEN.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        lines = [f"{json.dumps(name)}: {json.dumps(result)}" for name, result in results().items()]
    target.write_text("{\n" + ",\n".join(lines) + "\n}\n")

"""Awkward names work, and stay text in each file that the command writes."""

import csv
import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from command import read_field, run, succeed, table

NAMES = [
    "=SUM(1,2) é.tif",
    "+a \"b\" 'c'.tif",
    "-[1] {r} (2).tif",
    "@<a> & 顕微鏡 🔬.tif",
    "DIM = 2.tif",
    "001",
]


def gdalinfo(path):
    return json.loads(subprocess.run(["gdalinfo", "-json", path], capture_output=True, check=True).stdout)


@pytest.fixture(autouse=True)
def in_awkward_folder(tmp_path, monkeypatch):
    folder = tmp_path / 'día "1" [a] {b}'
    folder.mkdir()
    monkeypatch.chdir(folder)


def test_tiles_keep_their_names_in_every_table():
    succeed("simulate", "scan", "--tiles", "2x3", "--size", "48x64", "--overlap", "30")
    with Path("tiles.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "row", "col"])
        for name, tile in zip(NAMES, table("scan/tiles.csv"), strict=True):
            Path("scan", tile["file"]).rename(name)
            writer.writerow([name, tile["row"], tile["col"]])
    outputs = {
        "--positions": "p.csv",
        "--seams": "s.csv",
        "--mist-positions": "m.txt",
        "--fiji-positions": "f.txt",
    }
    succeed("stitch", Path("tiles.csv").resolve(), *(f"{flag}={name}" for flag, name in outputs.items()))

    as_text = [f"./{name}" for name in NAMES]
    assert [row["file"] for row in table("p.csv")] == as_text
    assert {row[end] for row in table("s.csv") for end in ("first", "second")} == set(as_text)
    for saved in ("p.csv", "m.txt", "f.txt"):
        succeed("stitch", saved, "--reuse", saved, "--positions", "again.csv", "--overwrite")
        assert [row["file"] for row in table("again.csv")] == as_text
        assert succeed("stitch", "tiles.csv", "--reuse", saved)["reuse"]["paired_by"] == "name"


@pytest.mark.parametrize("name", NAMES[:4])
def test_a_field_and_its_summary_name_their_inputs(name):
    image, field = f"./{name}", f"./field {name}"
    succeed("simulate", image, "b.tif", "--size", "112", "--shift", "1,2")
    summary = run("offsets", image, "b.tif", "-o", field, "--json").stdout
    assert field in json.loads(summary).values()
    assert gdalinfo(field)["metadata"][""]["SETTING_reference"] == image
    assert read_field(field)[0]["across"] == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("extension", ["tif", "img"])
@pytest.mark.parametrize("name", NAMES[:4])
def test_a_resampled_image_keeps_its_name_and_its_bands(name, extension):
    pixels = np.arange(2 * 6 * 8, dtype=np.float32).reshape(2, 6, 8)
    tifffile.imwrite("plain.tif", pixels, planarconfig="separate", photometric="minisblack")
    root = ElementTree.Element("PAMDataset")
    for number, label in enumerate([name, "second"], 1):
        ElementTree.SubElement(
            ElementTree.SubElement(root, "PAMRasterBand", band=str(number)), "Description"
        ).text = label
    ElementTree.ElementTree(root).write("plain.tif.aux.xml", encoding="utf-8", xml_declaration=False)

    output = f"./{name}.{extension}"
    succeed("resample", "plain.tif", "-o", output, "--shift", "0,0", "--kernel", "nearest")
    # ENVI's lists have no way to quote their own marks.
    kept = name.translate(str.maketrans(",{}", ";()")) if extension == "img" else name
    assert [band["description"] for band in gdalinfo(output)["bands"]] == [kept, "second"]
    succeed("resample", output, "-o", "back.tif", "--shift", "0,0", "--kernel", "nearest")
    np.testing.assert_array_equal(tifffile.imread("back.tif"), pixels)

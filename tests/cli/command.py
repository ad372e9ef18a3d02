"""Runs the command under test, and reads its tables and fields without GDAL."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import tifffile

SUBPIX = Path(os.environ["SUBPIX"]).resolve()
# A child's peak counts what its parent held, so a small process starts the command.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(*words):
    return subprocess.run([SUBPIX, *map(str, words)], capture_output=True, text=True, check=False)


def succeed(*words):
    """The summary of a run that must work."""
    done = run(*words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def peak_of(*words):
    return 1024 * int(
        subprocess.check_output([sys.executable, "-c", PEAK, SUBPIX, *map(str, words), "--device=cpu"])
    )


def table(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_field(path):
    """The bands by name, their units, and the metadata."""
    with tifffile.TiffFile(path) as file:
        values = file.asarray().astype(float)
        items = ElementTree.fromstring(file.pages[0].tags["GDAL_METADATA"].value)
    names = {item.get("sample"): item.text for item in items if item.get("role") == "description"}
    return (
        {name: values[int(sample)] for sample, name in names.items()},
        {names[item.get("sample")]: item.text for item in items if item.get("role") == "unittype"},
        {item.get("name"): item.text for item in items if item.get("sample") is None},
    )

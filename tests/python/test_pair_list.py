"""The batch command's table, as people and spreadsheets save it."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest
import subpix
from subpix._call import Workflow
from subpix._pair_list import read_pairs


def read(text):
    Path("list").mkdir(exist_ok=True)
    Path("list/pairs.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_pairs(Path("list/pairs.csv"), Workflow("offsets").options)


@pytest.mark.parametrize(
    "text",
    [
        "reference,secondary,min-peak,fill\né 1.tif,b.tif,0.5,true\n",
        "\ufeffReference,SECONDARY,Min Peak,Fill\r\né 1.tif,b.tif,0.5,TRUE\r\n,,,\r\n",
        "Pairs of 2024\n\nreference;secondary;min_peak;fill\né 1.tif;b.tif;0,5;yes",
        'fill\tsecondary\tmin-peak\treference\t# why\n1\t"b.tif"\t0.5\t"é 1.tif"\tcloudy\n',
        'reference, secondary, min-peak, fill,\n# a, b\n#c.tif,d.tif\n é 1.tif , b.tif, "0,5", true,\n',
    ],
)
def test_every_dialect_gives_the_same_pair(text):
    assert read(text) == [
        {"reference": "list/é 1.tif", "secondary": "list/b.tif", "min_peak": "0.5", "fill": True}
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.tif,b.tif\n", "no header"),
        ('reference,secondary,no-data\na.tif,b.tif,"-9,999"\n', ":2: the comma"),
        ("reference;secondary;step\na.tif;b.tif;1.000\n", ":2: the point"),
        ("reference,secondary\n", "no pairs"),
        ("reference,secondary\n\na.tif,\n", ":3: has no secondary"),
        ("reference,secondary,prior\na.tif,b.tif,3,4\n", ":2: has a value under no heading"),
        ("reference,secondary,windw\na.tif,b.tif,3\n", ":1: .*did you mean 'window'"),
        ('reference,secondary\n"a.tif,b.tif\nc.tif,d.tif\n', "quote"),
        ("reference,secondary\né.tif,b.tif\n".encode("cp1252"), "UTF-8"),
        ("reference,secondary\na.tif,b.tif\n".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(subpix.InputError, match=cause):
        read(text)


def test_a_column_that_resembles_no_option_is_ignored_with_a_warning():
    with pytest.warns(subpix.ResultWarning, match="'remarks' is no option"):
        (pair,) = read('reference,secondary,remarks\na.tif,b.tif,"cloudy,\nat first"\n')
    assert list(pair) == ["reference", "secondary"]


def test_a_name_keeps_its_bytes_in_an_ascii_locale():
    read("reference,secondary\né.tif,b.tif\n")
    code = """
import os, pathlib, subpix._pair_list as p
print(os.fsencode(p.read_pairs(pathlib.Path("list/pairs.csv"), {})[0]["reference"]))
"""
    environment = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed == f"{'list/é.tif'.encode()}\n"


def test_a_space_may_group_thousands():
    assert read("reference;secondary;window\na.tif;b.tif;1\u00a0024\n")[0]["window"] == "1024"


def test_a_value_too_long_for_a_name_is_left_for_its_flag_to_refuse():
    assert read("reference,secondary,search\na.tif,b.tif," + "9" * 300)[0]["search"] == "9" * 300


def test_the_limits_are_named_under_a_cap_on_memory_and_time():
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (768 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30,) * 2)

    def refusal(name):
        code = "import pathlib, sys, subpix._pair_list as p; p.read_pairs(pathlib.Path(sys.argv[1]), {})"
        environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
        words = [sys.executable, "-c", code, name]
        done = subprocess.run(
            words, capture_output=True, text=True, check=False, preexec_fn=cap, env=environment
        )
        return done.stderr

    header = "reference,secondary\n"
    assert len(read(header + "/a.tif,/b.tif\n" * 100_000)) == 100_000
    Path("many.csv").write_text(header + "a,b\n" * 15_000_000)
    assert refusal("many.csv").endswith("more than 100,000 pairs, which is the limit\n")
    assert refusal("/dev/zero").endswith("(64 MiB), which is the limit\n")


@pytest.mark.parametrize(
    "name",
    [
        "{}2020T10:00/a.tif",
        "{}known-by-its-vrt.slc",
        "GTIFF_DIR:2:{}a.tif",
        "NETCDF:{}a.nc:height",
        "netcdf:{}a.nc:height",
        "HDF5:{}a.nc://HH",
        'HDF5:"{}absent.h5"://HH',
        'DERIVED_SUBDATASET:AMPLITUDE:NETCDF:"{}a.nc":height',
        "GTIFF_DIR:2:/vsizip/{}a.zip/a.tif",
        "/vsitar/{{{}a.tar}}/a.tif",
        "vrt://{}a.tif?bands=2",
        "/vsizip//data/a.zip/a.tif",
        "/vsizip/vsis3/bucket/a.zip/a.tif",
        "https://example.org/a.tif",
        'HDF5:"/data/a.h5"://HH',
    ],
)
def test_the_path_in_a_name_counts_from_the_tables_folder(name):
    for folder in ("list", "list/2", "list/height"):
        Path(folder).mkdir()
    for file in ("list/a.tif", "list/a.nc"):
        Path(file).touch()
    own = name.format("")
    (pair,) = read(f"reference,secondary,mask,window\n{own},{own},{own},32.0\n")
    assert list(pair.values()) == [name.format("list/")] * 3 + ["32"]

"""The source keeps the shape that docs/architecture.md gives it."""

import ast
import graphlib
import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
JOBS = {"offsets", "resample", "coregister", "stitch", "mosaic", "disparity", "correct", "simulate"}
#: What each part may include, besides itself and whatever those may.
STANDS_ON = {
    "core": set(),
    "dsp": {"core"},
    "bursts": {"dsp"},
    "field": {"dsp"},
    "lapped": {"dsp"},
    "offsets": {"field", "bursts"},
    "resample": {"field", "bursts"},
    "coregister": {"offsets", "resample"},
    "mosaic": {"resample"},
    "stitch": {"mosaic"},
    "disparity": {"lapped"},
    "correct": {"lapped"},
    "simulate": {"field"},
    "io": JOBS,
    "report": {"io"},
    "workflow": {"report"},
    "cli": {"workflow"},
    "python": {"workflow"},
}
#: The part that each public header belongs to, unless it has the name of a part or lies in the folder of one.
PUBLIC_HEADERS = {
    "field": "model stable_ground strain velocity",
    "resample": "interpolate kernel",
    "stitch": "phase_correlation seam",
    "simulate": "simulate_scan",
    "core": "cluster error execution field geometry host_device image journal memory scan span stream_order",
}


def cpp_files(*folders):
    suffixes = (".h", ".cpp", ".cu", ".cuh")
    return [
        path for folder in folders for path in sorted((ROOT / folder).rglob("*")) if path.suffix in suffixes
    ]


def part_of(path):
    top, *rest = path.relative_to(ROOT).with_suffix("").parts
    if top != "include":
        return rest[0] if top == "src" else top
    listed = [part for part, names in PUBLIC_HEADERS.items() if len(rest) == 2 and rest[1] in names.split()]
    return listed[0] if listed else rest[1]


def reach(part):
    return {part}.union(*map(reach, STANDS_ON[part]))


def includes(path):
    for name in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
        places = (folder / name for folder in (path.parent, ROOT / "include", ROOT / "src"))
        if found := next((place for place in places if place.exists()), None):
            yield found.resolve()
        else:
            assert name.endswith(".inc") or name.startswith("hwy/"), f"{path} includes {name}"


def is_tile_operation(path, other):
    """The tile processor's kernels include disparity's operations, so that spectra stay in fast memory."""
    return (part_of(path), path.stem, part_of(other)) == ("lapped", "kernels", "disparity")


def test_includes_point_down_the_layers():
    files = cpp_files("src", "include", "cli", "python")
    assert {part_of(path) for path in files} == set(STANDS_ON)
    wrong = [
        f"{path.relative_to(ROOT)} includes {other.relative_to(ROOT)}"
        for path in files
        for other in includes(path)
        if part_of(other) not in reach(part_of(path)) and not is_tile_operation(path, other)
    ]
    assert wrong == []


@pytest.mark.parametrize("folder", ["include", "cli"])
def test_only_public_headers_are_used(folder):
    assert [
        path for path in cpp_files(folder) if any(ROOT / "src" in one.parents for one in includes(path))
    ] == []


def imported_modules(path):
    """The package's own modules that a file imports anywhere, even only for types."""
    for node in ast.walk(ast.parse(path.read_text())):
        if not isinstance(node, ast.ImportFrom) or node.level == 0:
            continue
        source = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
        for name in node.names:
            places = (source / f"{name.name}.py", source / f"{name.name}.pyi", source.with_suffix(".py"))
            yield next((place for place in places if place.exists()), source / "__init__.py")


def test_python_has_no_circle_of_imports():
    graph = {path: set(imported_modules(path)) for path in (ROOT / "python/subpix").rglob("*.py")}
    assert ROOT / "python/subpix/_call.py" in graph[ROOT / "python/subpix/_field.py"]
    graphlib.TopologicalSorter(graph).prepare()


def test_the_library_spells_no_flag():
    strings = re.compile(r'"(?:[^"\\\n]|\\.)*"')
    flag = re.compile(r"""["( ](--[a-z]|-o[ "])""")
    assert flag.search('"already exists; --overwrite replaces it"')
    spelt = [
        text
        for path in cpp_files("src", "include")
        for text in strings.findall(path.read_text())
        if flag.search(text)
    ]
    assert spelt == []


def test_the_command_line_is_thin():
    assert sum(len(path.read_text().splitlines()) for path in cpp_files("cli")) < 2000


def test_no_folder_is_crowded():
    files = (path for top in ("src", "include", "cli", "python") for path in (ROOT / top).rglob("*"))
    counts = Counter(path.parent for path in files if path.is_file() and path.suffix != ".pyc")
    assert {folder: count for folder, count in counts.items() if count > 30} == {}

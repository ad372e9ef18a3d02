"""The manual is true: its examples run as written, its C++ is compiled, and its links lead somewhere."""

import os
import re
import subprocess
import sys
import tempfile
import textwrap
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import tifffile

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Its commands are benchmarks, which take minutes and need the peers.
RUN_PAGES = [page for page in PAGES if page.name != "performance.md"]
SUBPIX = Path(os.environ["SUBPIX"]).resolve()

INTERPRETERS = {"sh": ["bash", "-euo", "pipefail"], "python": [sys.executable]}
FENCE = re.compile(
    r"^(?P<excuse> *<!-- Not run: [^\n]+ -->\n)?(?P<indent> *)```(?P<language>[^\n]*)\n"
    r"(?P<code>.*?)^(?P=indent)```$",
    re.MULTILINE | re.DOTALL,
)


class Block(NamedTuple):
    language: str
    code: str
    excused: bool


def blocks(page):
    return [
        Block(found["language"], textwrap.dedent(found["code"]), bool(found["excuse"]))
        for found in FENCE.finditer(page.read_text(encoding="utf-8"))
    ]


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def runnable(page):
    return [block for block in blocks(page) if block.language in INTERPRETERS and not block.excused]


def run(language, code, folder):
    """Runs a script in which `subpix` is the command under test, and returns what it printed."""
    with tempfile.TemporaryDirectory() as tools:
        Path(tools, "subpix").symlink_to(SUBPIX)
        script = Path(tools, "example")
        script.write_text(code, encoding="utf-8")
        path = os.pathsep.join([tools, str(Path(sys.executable).parent), os.environ["PATH"]])
        done = subprocess.run(
            [*INTERPRETERS[language], script],
            cwd=folder,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
            check=False,
        )
    assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def run_page(page, folder):
    """Blocks that follow each other in one language share their variables. docs/images/draw.py calls this."""
    for language, group in groupby(runnable(page), lambda block: block.language):
        run(language, "\n".join(block.code for block in group), folder)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


@each([page for page in RUN_PAGES if runnable(page)])
def test_examples_run_in_an_empty_folder(page, tmp_path):
    run_page(page, tmp_path)


@each(PAGES)
def test_no_example_escapes_under_another_language(page):
    assert {block.language for block in blocks(page)} <= {*INTERPRETERS, "cmake", "cpp", "json", "text"}
    assert "```" not in prose(page)


@each([page for page in PAGES if any(block.language == "cpp" for block in blocks(page))])
def test_cpp_is_an_excerpt_of_an_example(page):
    def unindented(code):
        return "".join(f"\n{line.strip()}" for line in code.splitlines()) + "\n"

    examples = [unindented(file.read_text(encoding="utf-8")) for file in (ROOT / "examples").glob("*.c*")]
    for block in blocks(page):
        if block.language == "cpp":
            assert any(unindented(block.code) in example for example in examples), block.code


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\(([^)]+)\)", prose(page)):
        if not re.match(r"[a-z]+:", target):
            name, _, anchor = target.partition("#")
            yield (page.parent / name).resolve() if name else page, anchor


@each(PAGES)
def test_links_resolve(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in links(PAGES[0])}


def test_the_examples_in_help_run(tmp_path):
    listing = run("sh", "subpix --help", tmp_path).split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in listing.splitlines()]
    # The others read what simulate writes, and these.
    scene = np.random.default_rng(1).random((96, 160), np.float32)
    spot = np.exp(-(np.arange(-7, 8, dtype=np.float32) ** 2) / 2)
    inputs = {"left": scene[:, :-5], "right": scene[:, 5:], "raw": scene, "psfs": np.outer(spot, spot)}
    for name, pixels in inputs.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", pixels)

    for command in sorted(commands, key=lambda name: name != "simulate"):
        _, examples = re.split(r"\nExamples?:\n", run("sh", f"subpix {command} --help", tmp_path))
        assert f"subpix {command}" in examples
        run("sh", examples, tmp_path)
        for report in tmp_path.glob("*.html"):  # Two examples give theirs the same name.
            report.unlink()

"""The manual's examples run as written, page by page."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import subpix

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["python", "pycuampcor", "clusters", "walk-throughs"])
def test_examples_run(page, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    pair = subpix.simulate(size=512, shift=(3.3, -2.6))
    pair.reference.save("reference.tif")
    pair.secondary.save("secondary.tif")
    # A comment above a block says why it cannot run here.
    blocks = re.findall(
        r"(?<!-->\n)^```(python|sh)\n(.*?)^```", (DOCS / f"{page}.md").read_text(), re.MULTILINE | re.DOTALL
    )
    assert blocks
    Path("example.py").write_text("\n".join(code for language, code in blocks if language == "python"))
    Path("example.sh").write_text("\n".join(code for language, code in blocks if language == "sh"))
    for words in ([sys.executable, "example.py"], ["sh", "-e", "example.sh"]):
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr

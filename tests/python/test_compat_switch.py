"""python -m subpix.compat, on models of ISCE's applications that test for a GPU as the real ones do."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import subpix

MEASURE = """
def measure(ampcor):
    ampcor.referenceImageName, ampcor.secondaryImageName = "a.tif", "b.tif"
    ampcor.referenceStartPixelDownStatic = ampcor.referenceStartPixelAcrossStatic = 20
    ampcor.runAmpcor()
    print(type(ampcor).__name__)
"""

ISCE2_STEP = """
from caller import measure

def {0}(has_gpu):
    {0}GPU() if has_gpu else {0}CPU()

def {0}CPU():
    raise SystemExit("the old Fortran ran")

def {0}GPU():
    from contrib.PyCuAmpcor import PyCuAmpcor
    measure(PyCuAmpcor.PyCuAmpcor())
"""

NISAR_STEP = """
import sys
import isce3
from caller import measure

def run(gpu_enabled):
    if not isce3.core.gpu_check.use_gpu(gpu_enabled, 0):
        raise NotImplementedError
    isce3.cuda.core.set_device(isce3.cuda.core.Device(0))
    assert (isce3.io, isce3.core.Orbit) == ("io", "Orbit")
    measure(isce3.cuda.matchtemplate.PyCuAmpcor())

if __name__ == "__main__":
    run(sys.argv[1] == "--gpu")
"""

PACKAGES = {
    "caller.py": MEASURE,
    "isce/__init__.py": "import sys; sys.path.append(__path__[0] + '/components')",
    "isce/components/isceobj/TopsProc/runDenseOffsets.py": ISCE2_STEP.format("runDenseOffsets"),
    "isce/components/isceobj/Alos2Proc/runDenseOffset.py": ISCE2_STEP.format("runDenseOffset"),
    "isce/applications/topsApp.py": "from isceobj.TopsProc.runDenseOffsets import *; runDenseOffsets(False)",
    "isce/applications/alos2App.py": "from isceobj.Alos2Proc.runDenseOffset import *; runDenseOffset(False)",
    "isce3/__init__.py": "from . import core; io = 'io'",
    "isce3/core/__init__.py": "from . import gpu_check; Orbit = 'Orbit'",
    "isce3/core/gpu_check.py": "def use_gpu(requested, number): return False",
    "nisar/__init__.py": "",
    "nisar/workflows/dense_offsets.py": NISAR_STEP,
    "nisar/workflows/offsets_product.py": NISAR_STEP,
    "nisar/workflows/insar.py": """
import isce3
from nisar.workflows import offsets_product
offsets_product.run(False)
assert not hasattr(isce3, "cuda") and not isce3.core.gpu_check.use_gpu(None, 0)  # For the other steps.
""",
}


def switched(*words):
    line = [sys.executable, "-m", "subpix.compat", *words]
    return subprocess.run(line, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("words", "variant"),
    [
        ("topsApp.py topsApp.xml", "PyCuAmpcor"),
        ("isce/applications/alos2App.py --steps", "PyCuAmpcor"),
        ("offsets_product.py --gpu", "PyCuAmpcor"),
        ("insar.py run.yaml", "PyCPUAmpcor"),
    ],
)
def test_an_application_that_finds_no_gpu_measures_with_subpix(words, variant, speckle):
    for name, text in PACKAGES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    for name, image in zip(("a.tif", "b.tif"), speckle, strict=True):
        subpix.Image(image).save(name)
    done = switched(*words.split())
    assert (done.returncode, done.stderr, done.stdout) == (0, "", f"{variant}\n")
    assert np.fromfile("DenseOffset.off", np.float32) == pytest.approx((3.3, -2.6), abs=0.05)


@pytest.mark.parametrize(
    ("name", "cause"), [("stripmapApp.py", "not one of"), ("topsApp.py", "package isce")]
)
def test_what_cannot_be_switched_is_named(name, cause):
    done = switched(name)
    assert done.returncode == 2
    assert cause in done.stderr

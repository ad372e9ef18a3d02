"""Tests of the installed package. Each runs in an empty folder of its own."""

import pytest
import subpix


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def speckle():
    """A complex pair of 256x320 pixels, shifted by (3.3, -2.6). Read-only, since tests share it."""
    return _frozen(subpix.simulate(size=(256, 320), shift=(3.3, -2.6)))


@pytest.fixture(scope="session")
def texture():
    """Likewise, but real."""
    return _frozen(subpix.simulate(size=(256, 320), shift=(3.3, -2.6), pattern="texture"))


def _frozen(pair):
    arrays = pair.reference.data, pair.secondary.data
    for array in arrays:
        array.flags.writeable = False
    return arrays

"""Starts the `subpix` program in the package's folder, without the wait of importing the package."""

import os
import signal
import sys
from importlib.util import find_spec
from pathlib import Path


def main() -> None:
    package = find_spec("subpix")
    assert package is not None and package.submodule_search_locations is not None
    # An editable install has two folders: the sources, and what was built.
    places = (Path(folder, "subpix") for folder in package.submodule_search_locations)
    program = next(place for place in places if place.is_file())
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, ["subpix", *sys.argv[1:]])

"""Runs an ISCE application with subpix in place of its Ampcor: python -m subpix.compat topsApp.py ..."""

import argparse
import runpy
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from ._switch import APPLICATIONS, ISCE2_STEPS, NISAR_STEPS, switch


def main() -> None:
    names = ", ".join(f"{name}.py" for name in APPLICATIONS)
    parser = argparse.ArgumentParser(
        "python -m subpix.compat", description="Runs an ISCE application, with subpix for its dense offsets."
    )
    parser.add_argument("application", type=Path, help=f"One of {names}, or the path of a copy")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="The application's own")
    args = parser.parse_args()
    script, name = args.application, args.application.stem
    if name not in APPLICATIONS:
        parser.error(f"{script} is not one of {names}")
    if script.name != str(script) and not script.is_file():
        parser.error(f"{script} does not exist")
    package, folder = ("isce", "applications") if name in ISCE2_STEPS else ("nisar", "workflows")
    if find_spec(package) is None:
        parser.error(f"{name} needs the package {package}, which {sys.executable} does not have")
    if not script.is_file():
        script = Path(import_module(package).__path__[0], folder, f"{name}.py")

    sys.argv = [str(script), *args.arguments]
    switch(name)
    if name in NISAR_STEPS:
        # As a script the step runs afresh, and imports isce3 again. All that it calls is imported already.
        sys.modules["isce3"] = sys.modules[f"nisar.workflows.{name}"].isce3
    runpy.run_path(str(script), run_name="__main__")


if __name__ == "__main__":
    main()

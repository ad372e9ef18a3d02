"""Makes ISCE's applications use the stand-ins, with no change to ISCE's files.

They reach PyCuAmpcor only after a test for a GPU, so another import is not enough. The same test guards their
other steps, which do need ISCE's GPU code, so it is passed here for the offsets alone.
"""

import sys
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

from .._errors import InputError
from . import isce2, isce3

# Each application's module for dense offsets, which has a function of its own name for each kind of device.
ISCE2_STEPS = {
    "topsApp": "isceobj.TopsProc.runDenseOffsets",
    "alos2App": "isceobj.Alos2Proc.runDenseOffset",
}
NISAR_STEPS = ("dense_offsets", "offsets_product")
APPLICATIONS = (*ISCE2_STEPS, "insar", *NISAR_STEPS)


class _Overlay:
    """A module with some of its attributes replaced."""

    def __init__(self, module: Any, **replaced: object) -> None:
        vars(self).update(replaced, _module=module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)


def _overlay_isce3(package: ModuleType) -> _Overlay:
    """Give the `isce3` that NISAR's offset steps see, in which the GPU's branch can always be taken."""
    classes = SimpleNamespace(PyCuAmpcor=isce3.PyCuAmpcor)

    def use_gpu(gpu_requested: bool | None, gpu_id: int) -> bool:
        classes.PyCuAmpcor = isce3.PyCPUAmpcor if gpu_requested is False else isce3.PyCuAmpcor
        return True

    # The steps also put the GPU's number in deviceID, which is where the stand-in takes it from.
    devices = SimpleNamespace(Device=int, set_device=lambda device: None)
    return _Overlay(
        package,
        core=_Overlay(package.core, gpu_check=SimpleNamespace(use_gpu=use_gpu)),
        cuda=SimpleNamespace(core=devices, matchtemplate=classes),
    )


def _switch_isce2(step_name: str) -> None:
    import_module("isce")  # It puts ISCE2's components on the path.
    stand_in: Any = isce2
    sys.modules["contrib.PyCuAmpcor"] = sys.modules["contrib.PyCuAmpcor.PyCuAmpcor"] = stand_in
    step, function = vars(import_module(step_name)), step_name.rpartition(".")[2]
    step[f"{function}CPU"] = step[f"{function}GPU"]


def switch(application: str) -> None:
    """Make an ISCE application in this process measure its dense offsets with subpix, with or without a GPU.

    `application` is "topsApp" or "alos2App", or NISAR's "insar", "dense_offsets" or "offsets_product".
    """
    if application not in APPLICATIONS:
        raise InputError(f"{application}: is not one of {', '.join(APPLICATIONS)}")
    if application in ISCE2_STEPS:
        _switch_isce2(ISCE2_STEPS[application])
        return
    overlay = _overlay_isce3(import_module("isce3"))
    for step in NISAR_STEPS:
        vars(import_module(f"nisar.workflows.{step}"))["isce3"] = overlay

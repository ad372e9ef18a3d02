"""Which of the library's options each function takes as keywords.

The build runs this file on its own to write `_keyword_types`, so it imports nothing from the package.
"""

from typing import Any, NamedTuple

_RESOURCES = ("threads", "memory")


class Keywords(NamedTuple):
    """The options of a job, less the positional ones and those that a function takes in its own way."""

    job: str  # The name of a workflow, or of a class in `_core`.
    without: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()  # If any are named, only their options and those in `also` are taken.
    also: tuple[str, ...] = ()

    def make_job(self, core: Any) -> Any:
        return getattr(core, self.job)() if self.job[0].isupper() else core.Workflow(self.job)

    def select(self, job: Any) -> list[Any]:
        """Give the job's description of each option that is a keyword."""
        return [
            (name, *details, positional, placeholder)
            for name, *details, positional, placeholder in job.options()
            if not positional
            and name not in self.without
            and (not self.groups or job.help(name)[2] in self.groups or name in self.also)
        ]


#: Each key becomes the name of a TypedDict.
KEYWORDS = {
    "OffsetsOptions": Keywords("offsets", ("output", "unmerged")),
    "ResampleOptions": Keywords("resample", ("output",)),
    "CoregisterOptions": Keywords("coregister", ("output", "save-field", "save-model")),
    "StitchOptions": Keywords("stitch", ("output",)),
    "StitchedMosaicOptions": Keywords("stitch", ("compression",), ("Mosaic",), _RESOURCES),
    "StitchedSaveOptions": Keywords("stitch", ("output",), ("Mosaic", "Outputs"), (*_RESOURCES, "overwrite")),
    "DisparityOptions": Keywords("disparity", ("output", "rig", "fused", "surfaces")),
    "CorrectOptions": Keywords("correct", ("output",)),
    "SimulateOptions": Keywords("simulate", ("truth", "overwrite", "device")),
    "SimulateScanOptions": Keywords("simulate_scan", ("tiles", "device")),
    "ReadImageOptions": Keywords("copy", ("output", "overwrite", "device")),
    "SampleOptions": Keywords("Interpolator"),
    "PhaseCorrelationOptions": Keywords("PhaseCorrelator"),
    "ForwardOptions": Keywords("TileProcessor", groups=("Input", "Resources")),
    "InverseOptions": Keywords("TileProcessor", groups=("Resources",)),
    "CorrelateOptions": Keywords("TileProcessor"),
}

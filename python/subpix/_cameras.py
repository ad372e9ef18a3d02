"""Disparity and lens correction."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from ._call import Workflow, is_path
from ._image import Image
from ._keyword_types import CorrectOptions, DisparityOptions
from ._options import documented
from ._types import FilePath, ImageLike, Progress


class Disparity(Image):
    """A band of disparity, one of confidence, and one of depth if a calibration or a rig gives the scale.

    Cell (i, j) is centred on pixel (8i + 3.5, 8j + 3.5), or with ``step=1`` is pixel (i, j). A result that
    went to a .pfm or a .ply has only its `summary` and its `path`.

    Attributes
    ----------
    fused, surfaces
        The merged views and the correlation surfaces, if they were asked for.
    """

    _cell = 8
    fused: Image | None = None
    surfaces: Image | None = None

    @property
    def disparity(self) -> Any:
        """In pixels for an offset of 1."""
        return self["disparity"]

    @property
    def confidence(self) -> Any:
        """From 0 to 1. It is 0 wherever nothing was measured, even if `fill` gave a value there."""
        return self["confidence"]

    @property
    def depth(self) -> Any:
        """Along the camera's axis, in the unit of the baseline."""
        return self["depth"]


def _rig_text(rig: Mapping[str, Any] | Sequence[Sequence[float]]) -> str:
    if not isinstance(rig, Mapping):
        rig = {"cameras": [{"offset": {"down": down, "across": across}} for down, across in rig]}
    # A rig's file names count from its own folder.
    cameras = [
        {**one, "psf": os.fspath(Path(one["psf"]).absolute())} if "psf" in one else one
        for one in rig.get("cameras", ())
    ]
    return json.dumps({**rig, "cameras": cameras}, default=float)


@documented(DisparityOptions)
def disparity(
    images: Sequence[ImageLike],
    output: FilePath | None = None,
    *,
    rig: FilePath | Mapping[str, Any] | Sequence[Sequence[float]] | None = None,
    fused: FilePath | bool = False,
    surfaces: FilePath | bool = False,
    progress: Progress = False,
    **options: Unpack[DisparityOptions],
) -> Disparity:
    """Measure disparity and depth in a stereo pair or camera array.

    Parameters
    ----------
    images
        From 2 to 16 paths, arrays or `Image` objects of one size: grey, colour or raw mosaics.
    output
        A file to write the result to, in place of memory.
    rig
        The JSON file, its content, or just each camera's (down, across) offset. Two images need none: the
        first is the left one.
    fused, surfaces
        Whether to compute these too, or a file to write each to.
    """
    if is_path(images):
        raise TypeError("images must be a list, with an image for each camera")
    call = Workflow("disparity")
    for number, image in enumerate(images):
        call.give("image", image, f"image {number}")
    call.output("output", output)
    wanted = {name: path for name, path in (("fused", fused), ("surfaces", surfaces)) if path}
    for name, path in wanted.items():
        call.output(name, None if isinstance(path, bool) else path)
    call.update(options)
    with tempfile.NamedTemporaryFile("w", prefix="rig-", suffix=".json") as file:
        if rig is not None and not isinstance(rig, str | os.PathLike):
            print(_rig_text(rig), file=file, flush=True)
            rig = file.name
        call.give("rig", rig)
        call.run(progress)
    result = Disparity._from(call)
    result._cell = result.summary["step"]
    for name in wanted:
        setattr(result, name, Image._from(call, name))
    return result


@documented(CorrectOptions)
def correct(
    image: ImageLike,
    output: FilePath | None = None,
    *,
    progress: Progress = False,
    **options: Unpack[CorrectOptions],
) -> Image:
    """Remove a lens's blur and colour fringes, and demosaic. Give `psf`, `bayer` or both.

    Parameters
    ----------
    image
        A path, an array or an `Image`: grey, colour or a raw mosaic.
    output
        A file to write the result to, in place of memory.
    """
    call = Workflow("correct").set_up(output, options, image=image)
    call.run(progress)
    return Image._from(call)

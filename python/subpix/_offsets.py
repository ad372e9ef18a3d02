"""Dense offsets, and the jobs that use them."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import Any, Unpack

from . import _arrays, _core
from ._call import Workflow, is_raster
from ._field import Field, read_field
from ._image import Image
from ._keyword_types import CoregisterOptions, OffsetsOptions, ResampleOptions
from ._options import documented
from ._types import FilePath, ImageLike, Progress

_BRIEF_SECONDS = 0.1


class OffsetsPlan:
    """Keeps the buffers of `offsets` from call to call, which saves a GPU most of a short job's time.

    They are made anew when the reference's size or an option changes. Calls that share a plan take turns.
    """

    def __init__(self) -> None:
        self._kept = _core.PlanCache()
        self._lock = threading.Lock()
        self._brief_work: object = None  # The last call's, if it was over in a moment.


def offsets_call(
    reference: ImageLike,
    secondary: ImageLike,
    output: FilePath | None,
    plan: OffsetsPlan | None,
    options: Mapping[str, Any],
) -> Workflow:
    if "unmerged" in options:
        raise TypeError("there is no option 'unmerged'; unmerged_offsets() gives a field for each size")
    call = Workflow("offsets").set_up(output, options, reference=reference, secondary=secondary)
    if plan is not None:
        call.job.use_plan(plan._kept)
    return call


@documented(OffsetsOptions)
def offsets(
    reference: ImageLike,
    secondary: ImageLike,
    output: FilePath | None = None,
    *,
    plan: OffsetsPlan | None = None,
    progress: Progress = False,
    **options: Unpack[OffsetsOptions],
) -> Field:
    """Measure where each window of a grid on the reference lies in the secondary.

    Parameters
    ----------
    reference, secondary
        Paths, arrays or `Image` objects, real or complex. They may differ in size.
    output
        A GeoTIFF to write the field to as well.
    plan
        Keeps the buffers for the next call.
    """
    call = offsets_call(reference, secondary, output, plan, options)
    if plan is None:
        call.run(progress)
    else:
        with plan._lock:
            seconds = call.run(progress, brief=call.timing_key == plan._brief_work)["seconds"]
            plan._brief_work = call.timing_key if seconds < _BRIEF_SECONDS else None
    return Field._from(call)


@documented(OffsetsOptions)
def unmerged_offsets(
    reference: ImageLike,
    secondary: ImageLike,
    output: FilePath | None = None,
    *,
    progress: Progress = False,
    **options: Unpack[OffsetsOptions],
) -> list[Field]:
    """Like `offsets` with several sizes of `window`, but give a field for each, the smallest first.

    An `output` of field.tif is written as field-32.tif, field-64.tif and so on.
    """
    call = Workflow("offsets").set_up(
        output, {**options, "unmerged": True}, reference=reference, secondary=secondary
    )
    parts = call.run(progress)["fields"]
    return [
        Field(read_field(one["output"])._data if output else call.job.fields[one["output"]], one)
        for one in parts
    ]


@documented(ResampleOptions)
def resample(
    secondary: ImageLike,
    output: FilePath | None = None,
    *,
    progress: Progress = False,
    **options: Unpack[ResampleOptions],
) -> Image:
    """Warp an image, so that ``out[p] = secondary[p + offset]``. Give either `offsets` or `shift`.

    Parameters
    ----------
    secondary
        A path, an array or an `Image`, with all its bands. The result lies on the GPU if this does.
    output
        A file to stream the result to, in place of memory: GeoTIFF for a .tif, and otherwise ENVI.
    """
    pixels: Any = secondary
    if isinstance(secondary, Image):
        pixels = secondary.data if secondary.path is None else None
    elif _arrays.is_xarray(secondary):
        pixels = pixels.data
    call = Workflow("resample", pixels if is_raster(pixels) else None)
    call.set_up(output, options, secondary=secondary).run(progress)
    return Image._from(call)


class Coregistered(Image):
    """The secondary on the reference's grid.

    Attributes
    ----------
    field
        The measured offsets.
    model
        The model that was fitted to them, which `resample` takes for other images of the same geometry.
    """

    field: Field
    model: Field


@documented(CoregisterOptions)
def coregister(
    reference: ImageLike,
    secondary: ImageLike,
    output: FilePath | None = None,
    *,
    save_field: FilePath | None = None,
    save_model: FilePath | None = None,
    progress: Progress = False,
    **options: Unpack[CoregisterOptions],
) -> Coregistered:
    """Align an image with a reference: measure offsets, fit a model, and resample.

    Parameters
    ----------
    reference, secondary
        Paths, arrays or `Image` objects. All the secondary's bands are aligned; `band` is the one matched.
    output
        A file to stream the result to, in place of memory.
    save_field, save_model
        Files to write the result's `field` and `model` to as well.

    Raises
    ------
    NoAlignment
        If too few windows match.
    """
    call = Workflow("coregister").set_up(output, options, reference=reference, secondary=secondary)
    call.output("save_field", save_field)
    call.output("save_model", save_model)
    call.run(progress)
    result = Coregistered._from(call)
    result.field, result.model = Field._from(call, "save_field"), Field._from(call, "save_model")
    return result

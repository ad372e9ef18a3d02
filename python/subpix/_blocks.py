"""Building blocks: interpolation, oversampling and phase correlation."""

from __future__ import annotations

import json
import operator
from typing import Any, NamedTuple, Unpack

from . import _arrays, _core
from ._call import Call
from ._errors import InputError, OptionError
from ._image import Image
from ._keyword_types import PhaseCorrelationOptions, SampleOptions
from ._options import documented
from ._types import Array, ImageLike


def samples_of(image: Array | Image) -> Any:
    """Give packed floats, with any bands first, and NaN for no-data."""
    if not (isinstance(image, Image) or _arrays.is_xarray(image)):
        array = _arrays.plain(image)
        return _arrays.packed(array, _arrays.floating(array))
    planes, _, no_data, *_ = (image if isinstance(image, Image) else Image(image))._contents
    values = samples_of(planes[0] if len(planes) == 1 else planes)
    if no_data is not None:
        values = values * 1  # A copy, in any of the libraries.
        values[values == no_data] = float("nan")
    return values


def points_of(points: Any, name: str, like: Any) -> Any:
    at = _arrays.packed(points, "float64", like)
    if tuple(at.shape[-1:]) != (2,):
        raise InputError(
            f"{name}: the last axis must hold a row and a column, but the shape is {tuple(at.shape)}"
        )
    return at


@documented(SampleOptions)
def sample(
    image: Array | Image,
    points: Any,
    *,
    carrier: tuple[float, float, float] = (0, 0, 0),
    **options: Unpack[SampleOptions],
) -> Any:
    """Interpolate an image at any points. A value is NaN if a sample that it needs is NaN or outside.

    Parameters
    ----------
    image
        Of two axes, real or complex. The result lies where it does.
    points
        Of any shape that ends in 2: a row and a column each.
    carrier
        For radar images: the Doppler centroid in cycles per row, its change per row, and cycles per column.
    """
    values = samples_of(image)
    if values.ndim != 2 or 0 in values.shape:
        raise InputError(f"image: must have rows and columns, not the shape {tuple(values.shape)}")
    at = points_of(points, "points", values)
    out = _arrays.maker(values)(tuple(at.shape[:-1]), _arrays.dtype_name(values))
    call = Call(_core.Interpolator())
    call.update(options)
    if 0 not in at.shape:
        call.job.sample(_arrays.lend(values[None]), _arrays.lend_flat(at), carrier, _arrays.lend_flat(out))
    return out


@documented(SampleOptions)
def oversample(
    images: Array | Image, factor: int = 2, *, by_fft: bool = False, **options: Unpack[SampleOptions]
) -> Any:
    """Enlarge the last two axes, so that pixel (r, c) of the result is the input at (r, c) / factor.

    Parameters
    ----------
    images
        One image or a stack of them, real or complex. The result lies where they do.
    factor
        A whole number.
    by_fft
        Pad the spectrum with zeros, in place of a kernel. That is exact for periodic, band-limited images.
    """
    values = samples_of(images)
    if values.ndim < 2 or 0 in values.shape:
        raise InputError(f"images: must have rows and columns, not the shape {tuple(values.shape)}")
    if operator.index(factor) < 1:
        raise OptionError(f"factor: {factor} is not from 1 up")
    *stack, rows, cols = values.shape
    out = _arrays.maker(values)((*stack, factor * rows, factor * cols), _arrays.dtype_name(values))
    call = Call(_core.Interpolator())
    call.update(options)
    call.job.oversample(_arrays.lend(values.reshape(-1, rows, cols)), factor, by_fft, _arrays.lend_flat(out))
    return _arrays.move_axis(out, 0, 2) if isinstance(images, Image) and images._contents.is_colour else out


class Reading(NamedTuple):
    """One shift that a peak may stand for: where the second image's top-left pixel lies in the first."""

    shift: tuple[int, int]
    ncc: float
    significance: float


class Peak(NamedTuple):
    """A peak of the phase correlation. Its place is the shift modulo the period."""

    at: tuple[int, int]
    height: float
    readings: list[Reading]


class PhaseCorrelation(NamedTuple):
    """The most significant reading, if any correlates; the peaks, highest first; and the transform's size."""

    best: Reading | None
    peaks: list[Peak]
    period: tuple[int, int]


@documented(PhaseCorrelationOptions)
def phase_correlation(
    first: ImageLike, second: ImageLike, **options: Unpack[PhaseCorrelationOptions]
) -> PhaseCorrelation:
    """Find the whole-pixel shift between two real images, which may overlap little and differ in size."""
    call = Call(_core.PhaseCorrelator())
    call.give("reference", first, "first")
    call.give("secondary", second, "second")
    call.update(options)
    found = json.loads(call.job.run())

    def reading(row: int, col: int, ncc: float, significance: float) -> Reading:
        return Reading((row, col), ncc, significance)

    peaks = [
        Peak((row, col), height, [reading(*one) for one in some]) for row, col, height, some in found["peaks"]
    ]
    return PhaseCorrelation(found["best"] and reading(*found["best"]), peaks, tuple(found["period"]))

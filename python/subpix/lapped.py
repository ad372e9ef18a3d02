"""The complex lapped transform on tiles of 16x16 pixels. Results lie where the first argument does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np

from . import _arrays, _core
from ._blocks import points_of
from ._call import Call
from ._errors import InputError, OptionError
from ._image import Image
from ._keyword_types import CorrelateOptions, ForwardOptions, InverseOptions
from ._options import documented
from ._types import Array, ImageLike

if TYPE_CHECKING:
    from numpy.typing import NDArray

__all__ = ["correlate", "forward", "inverse", "tile_centres", "transform"]

Kind = Literal["dct2", "dst2", "dct4", "dst4"]
_BINS = (8, 16)
_HOST = np.empty(0)


def _job(images: Sequence[ImageLike], options: Mapping[str, Any]) -> _core.TileProcessor:
    call = Call(_core.TileProcessor())
    for number, image in enumerate(images):
        call.give("image", image, f"image {number}")
    call.update(options)
    return call.job


def _home(image: ImageLike) -> Any:
    pixels = image.data if isinstance(image, Image) and image.path is None else image
    return pixels if _arrays.on_gpu(pixels) else _HOST


def tile_centres(shape: tuple[int, int], ring: int = 0) -> NDArray[np.float64]:
    """Give the (row, column) of the tiles that cover an image, with `ring` more on every side.

    Tile (i, j) is centred on pixel (8i + 3.5, 8j + 3.5). The result has the shape (rows, columns, 2).
    """
    if min(shape) < 1 or ring < 0:
        raise InputError(f"there are no tiles for the shape {shape} and a ring of {ring}")
    centres = np.array(_core.tile_centres(*shape, ring))
    return centres.reshape(-1, int((centres[:, 0] == centres[0, 0]).sum()), 2)


@documented(ForwardOptions)
def forward(image: ImageLike, centres: Any = None, **options: Unpack[ForwardOptions]) -> Any:
    """Transform the tile around each centre, into complex spectra of the shape (..., colours, 8, 16).

    Parameters
    ----------
    image
        Grey, colour or a raw mosaic.
    centres
        Of any shape that ends in 2; they may lie between pixels. By default, those that `inverse` needs.
    """
    job, home = _job([image], options), _home(image)
    rows, cols, colours, _ = job.open()
    at = points_of(tile_centres((rows, cols), 1) if centres is None else centres, "centres", home)
    parts = _arrays.maker(home)((*at.shape[:-1], colours, 2, *_BINS), "float32")
    job.forward(_arrays.lend_flat(at), _arrays.lend_flat(parts))
    return parts[..., 0, :, :] + 1j * parts[..., 1, :, :]


@documented(InverseOptions)
def inverse(spectra: Array, shape: tuple[int, int], **options: Unpack[InverseOptions]) -> Any:
    """Add up the spectra of ``tile_centres(shape, 1)`` into an image, with any colours last."""
    values = _arrays.packed(spectra, "complex64")
    if values.ndim < 4 or tuple(values.shape[-2:]) != _BINS:
        raise InputError(f"spectra: must have the shape (..., colours, 8, 16), not {tuple(values.shape)}")
    make = _arrays.maker(values)
    parts, out = make((*values.shape[:-2], 2, *_BINS), "float32"), make((values.shape[-3], *shape), "float32")
    parts[..., 0, :, :], parts[..., 1, :, :] = values.real, values.imag
    _job([], options).inverse(_arrays.lend_flat(parts), _arrays.lend(out))
    return out[0] if len(out) == 1 else _arrays.move_axis(out, 0, 2)


@documented(CorrelateOptions)
def correlate(
    images: Sequence[ImageLike],
    centres: Any = None,
    groups: Sequence[Sequence[tuple[int, int]]] = (((0, 1),),),
    **options: Unpack[CorrelateOptions],
) -> Any:
    """Phase-correlate tiles, into surfaces of the shape (..., groups, down, across).

    A peak lies at the second image's displacement from the first, counted from the surface's middle.

    Parameters
    ----------
    images
        Grey, colour or raw mosaics.
    centres
        (images, ..., 2): where each tile lies in each image. By default, `tile_centres` in all.
    groups
        Each lists pairs of images with equal baselines, whose cross-spectra are averaged.
    """
    if len(images) < 2:
        raise InputError("images: at least two are needed")
    job, home = _job(images, options), _home(images[0])
    rows, cols, _, side = job.open()
    at = points_of(
        np.stack([tile_centres((rows, cols))] * len(images)) if centres is None else centres, "centres", home
    )
    if at.ndim < 2 or len(at) != len(images):
        raise InputError(f"centres: must have the shape ({len(images)}, ..., 2), not {tuple(at.shape)}")
    out = _arrays.maker(home)((*at.shape[1:-1], len(groups), max(side, 0), max(side, 0)), "float32")
    job.correlate(_arrays.lend_flat(at), groups, _arrays.lend_flat(out))
    return out


@documented(InverseOptions)
def transform(
    values: Array,
    across: Kind,
    down: Kind | None = None,
    *,
    inverse: bool = False,
    **options: Unpack[InverseOptions],
) -> Any:
    """Give the orthonormal cosine or sine transform of a last axis of 8; with `down`, of the last two."""
    given, kinds = _arrays.plain(values), _core.Trig.__members__
    axes = 1 if down is None else 2
    if tuple(given.shape[-axes:]) != (8,) * axes:
        raise InputError(f"values: the shape {tuple(given.shape)} must end in {(8,) * axes}")
    for name, kind in (("across", across), ("down", down or across)):
        if kind not in kinds:
            raise OptionError(f"{name}: {kind!r} is not one of {', '.join(kinds)}")
    out = _arrays.maker(given)(tuple(given.shape), "float32")
    out[...] = given
    _job([], options).transform(_arrays.lend_flat(out), kinds[across], kinds[down] if down else None, inverse)
    return out

"""Lends NumPy, CuPy and PyTorch arrays to the library, and makes arrays beside them."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from . import _core
from ._labels import Band, Georeference, MetadataItem

Maker = Callable[[tuple[int, ...], str], Any]

COMPLEX_INT16 = np.dtype([("r", "i2"), ("i", "i2")])
_GPU_TYPES = ("uint8", "uint16", "int16", "float32", "float64", "complex64", "complex128")
_DLPACK_CUDA = 2
_LEGACY_DEFAULT_STREAM = 1  # DLPack's number for it
_NOWHERE = Georeference()


def on_gpu(array: Any) -> bool:
    return (
        not isinstance(array, np.ndarray)
        and hasattr(array, "__dlpack_device__")
        and (array.__dlpack_device__()[0] == _DLPACK_CUDA)
    )


def stays_on_gpu(array: Any) -> bool:
    """Whether it lies on a GPU that this build has code for. From any other, it is copied to the host."""
    return on_gpu(array) and _core.gpu_is_usable(array.__dlpack_device__()[1])


def _is_from(array: Any, package: str, kind: str) -> bool:
    return package in sys.modules and isinstance(array, getattr(sys.modules[package], kind))


def _is_torch(array: Any) -> bool:
    return _is_from(array, "torch", "Tensor")


def is_xarray(array: Any) -> bool:
    return _is_from(array, "xarray", "DataArray")


def dtype_name(array: Any) -> str:
    return _name_of(array.dtype)


@cache
def _name_of(dtype: Any) -> str:
    return dtype.name if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")


def _holds_only_samples(items: Sequence[Any]) -> bool:
    """Whether nested lists end in numbers and bare arrays, which have no mask for NumPy to drop."""
    while (kinds := set(map(type, items))) and kinds <= {list, tuple}:
        items = list(chain.from_iterable(items))
    return all(kind is np.ndarray or issubclass(kind, int | float | complex | np.generic) for kind in kinds)


def _with_gaps(item: Any) -> Any:
    """Give an item of a list on the host, with NaN for the no-data value that it declares."""
    no_data = item.attrs.get("_FillValue") if is_xarray(item) else getattr(item, "no_data", None)
    values = to_host(item)
    return values if no_data is None else plain(np.ma.masked_equal(values, no_data))


def plain(array: Any) -> Any:
    """Give a GPU array as it is, and anything else as NumPy's, with NaN for what is masked.

    Only lists, masked arrays and half floats are copied.
    """
    if _is_torch(array):
        array = array.detach().resolve_conj().resolve_neg()
        array = array.float() if dtype_name(array) == "bfloat16" else array
    if on_gpu(array):
        return array if stays_on_gpu(array) else to_host(array)
    if isinstance(array, list | tuple) and not _holds_only_samples(array):
        array = [_with_gaps(item) for item in array]
    # These two yield a masked array only when they are read: Dask's, and a variable of netCDF4.
    array = np.asanyarray(array.compute() if _is_from(array, "dask.array", "Array") else array)
    if isinstance(array, np.ma.MaskedArray):
        return np.ma.filled(array.astype(np.result_type(array.dtype, np.float32)), np.nan)
    array = np.asarray(array)
    if array.dtype.names == ("r", "i") and array.dtype["r"].kind == "f":  # NISAR's complex32, from h5py
        return array.astype([("r", "f4"), ("i", "f4")]).view(np.complex64)
    return array.astype(np.float32) if array.dtype.name == "float16" else array


def to_host(array: Any) -> Any:
    if not on_gpu(array):
        return plain(array)
    return plain(array.cpu()) if _is_torch(array) else array.get()


@contextmanager
def _on_device_of(array: Any) -> Iterator[Any]:
    """Make the array's GPU the current one, and yield its library."""
    if _is_torch(array):
        with sys.modules["torch"].cuda.device(array.device):
            yield sys.modules["torch"]
    elif _is_from(array, "cupy", "ndarray"):
        with array.device:
            yield sys.modules["cupy"]
    else:
        raise TypeError(f"a GPU array must be CuPy's or PyTorch's, not {type(array).__name__}")


def maker(like: Any = None) -> Maker:
    """Give a function that makes empty arrays where `like` lies, on the stream that is current now."""
    if not stays_on_gpu(like):
        return lambda shape, dtype: np.empty(shape, COMPLEX_INT16 if dtype == "complex_int16" else dtype)
    with _on_device_of(like) as library:
        stream = library.cuda.current_stream() if _is_torch(like) else library.cuda.get_current_stream()

    def make(shape: tuple[int, ...], dtype: str) -> Any:
        with _on_device_of(like), library.cuda.stream(stream) if _is_torch(like) else nullcontext():
            if _is_torch(like):
                return library.empty(shape, dtype=getattr(library, dtype), device=like.device)
            with stream:
                return library.empty(shape, dtype)

    return make


def packed(array: Any, dtype: str, like: Any = None) -> Any:
    """Give the array with no gaps, in this type, where `like` lies; as it is, if it already is so."""
    array = plain(array)
    like = array if like is None else like
    if not stays_on_gpu(like):
        return np.require(to_host(array), dtype, ["C", "A"])
    with _on_device_of(like) as library:
        if _is_torch(like):
            return library.as_tensor(array, dtype=getattr(library, dtype), device=like.device).contiguous()
        return library.ascontiguousarray(library.asarray(array, dtype))


def floating(array: Any) -> str:
    """Name the type that the library computes in for such samples."""
    name = dtype_name(array)
    if name.startswith("complex"):
        return "complex128" if name == "complex128" else "complex64"
    return "float64" if name in ("float64", "int32", "uint32", "int64", "uint64") else "float32"


def move_axis(array: Any, source: int, destination: int) -> Any:
    if _is_torch(array):
        return array.movedim(source, destination)
    return np.moveaxis(array, source, destination)  # CuPy takes this call over.


def lend(
    array: Any,
    bands: Sequence[Band] | None = None,
    no_data: float | None = None,
    place: Georeference = _NOWHERE,
    metadata: Sequence[MetadataItem] = (),
) -> _core.Array:
    """Lend an array of three axes. Work that the current stream has queued on it is finished first."""
    labels = (list(bands or [Band()] * array.shape[0]), no_data, place, metadata)
    if not on_gpu(array):
        dtype, name = array.dtype, array.dtype.name
        if dtype.newbyteorder("=") == COMPLEX_INT16:
            dtype, name = dtype["r"], "complex_int16"
        name = "uint8" if name == "bool" else name
        address = array.__array_interface__["data"][0]
        return _core.Array(
            array, address, name, array.shape, array.strides, dtype.str[0] == ">", False, *labels
        )
    if dtype_name(array) not in _GPU_TYPES:
        array = packed(array, "uint8" if dtype_name(array) == "bool" else floating(array))
    strides = array.stride() if _is_torch(array) else [step // array.itemsize for step in array.strides]
    if strides[2] != 1 or strides[1] < array.shape[2]:
        array = packed(array, dtype_name(array))
    with _on_device_of(array):
        held = _core.Borrowed(array.__dlpack__(stream=_LEGACY_DEFAULT_STREAM))
    return _core.Array(
        held, held.address, dtype_name(array), tuple(array.shape), held.strides, False, True, *labels
    )


def lend_flat(array: Any) -> _core.Array:
    """Lend a packed array of any shape."""
    return lend(array.reshape(1, 1, -1))

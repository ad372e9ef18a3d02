"""The files on which everything.py times the commands. Each is made when first needed, and then kept."""

from __future__ import annotations

import ctypes
import ctypes.util
import os
import subprocess
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from cases import SHIFT

CORES = len(os.sched_getaffinity(0))
CHUNK = 512  # The side of NISAR's chunks, and of the TIFF's tiles.
NISAR_ARRAY = "science/LSAR/RSLC/swaths/frequencyA/HH"

Extent = tuple[Path, int, int]  # A file, and the position and length of a compressed chunk in it.


class Workloads:
    def __init__(self, subpix: Path, folder: Path, side: int, tiles: str) -> None:
        self.subpix, self.folder, self.side, self.tiles = subpix, folder, side, tiles
        folder.mkdir(parents=True, exist_ok=True)

    def radar(self) -> list[Path]:
        """The standard pair, as flat complex64."""
        return self._pair("radar.raw", lambda pair: self._simulate(pair, "speckle"))

    def nisar(self) -> list[Path]:
        """The standard pair as NISAR stores it."""
        return self._converted("nisar.h5", self.radar(), np.complex64, _write_nisar)

    def optical(self) -> list[Path]:
        """A pair of 16 bits, in uncompressed TIFFs."""
        return self._converted("optical.tif", self._texture(), np.float32, _write_counts)

    def deflate(self) -> list[Path]:
        """The same pair in deflate tiles."""

        def write(path: Path, image: np.ndarray) -> None:
            _write_counts(path, image, tile=(CHUNK, CHUNK), compression="zlib", maxworkers=CORES)

        return self._converted("deflate.tif", self._texture(), np.float32, write)

    def field(self) -> Path:
        """The offsets of the standard pair."""
        path = self.folder / "radar_field.tif"
        if not path.exists():
            self._run("offsets", *self.radar(), "-o", path, "--device=cpu")
        return path

    def scan(self) -> Path:
        layout = self.folder / "scan" / "tiles.csv"
        if not layout.exists():
            self._run("simulate", layout.parent, "--tiles", self.tiles)
            os.sync()
        return layout

    def _run(self, *words: object) -> None:
        subprocess.run([str(word) for word in (self.subpix, *words, "--quiet", "--overwrite")], check=True)

    def _simulate(self, pair: list[Path], pattern: str) -> None:
        shift = f"--shift={SHIFT[0]},{SHIFT[1]}"
        self._run("simulate", *pair, "--size", self.side, shift, "--pattern", pattern)

    def _texture(self) -> list[Path]:
        return self._pair("texture.raw", lambda pair: self._simulate(pair, "texture"))

    def _pair(self, name: str, make: Callable[[list[Path]], None]) -> list[Path]:
        pair = [self.folder / f"{stem}_{name}" for stem in "ab"]
        if not all(path.exists() for path in pair):
            make(pair)
            os.sync()  # Otherwise writing the inputs to the disk would compete with the first runs.
        return pair

    def _converted(
        self, name: str, flat: list[Path], dtype: type, write: Callable[[Path, np.ndarray], None]
    ) -> list[Path]:
        def make(pair: list[Path]) -> None:
            for source, path in zip(flat, pair, strict=True):
                write(path.with_suffix(".part"), np.fromfile(source, dtype).reshape(self.side, self.side))
                path.with_suffix(".part").rename(path)

        return self._pair(name, make)


def _write_counts(path: Path, image: np.ndarray, **options: Any) -> None:
    tifffile.imwrite(path, np.rint(20000 + 2000 * image).astype(np.uint16), **options)


def _write_nisar(path: Path, image: np.ndarray) -> None:
    """Writes mantissas of 10 bits, shuffled and at gzip's level 4. HDF5 itself would use one thread."""
    import h5py  # Only this workload needs it.

    image = (image.view(np.uint32) & np.uint32(0xFFFFE000)).view(np.complex64)

    def pack(corner: tuple[int, int]) -> bytes:
        chunk = np.zeros((CHUNK, CHUNK), image.dtype)
        part = image[corner[0] : corner[0] + CHUNK, corner[1] : corner[1] + CHUNK]
        chunk[: part.shape[0], : part.shape[1]] = part
        return zlib.compress(chunk.view(np.uint8).reshape(-1, image.itemsize).T.tobytes(), 4)

    corners = [(i, j) for i in range(0, image.shape[0], CHUNK) for j in range(0, image.shape[1], CHUNK)]
    storage = {"chunks": (CHUNK, CHUNK), "shuffle": True, "compression": "gzip", "compression_opts": 4}
    with h5py.File(path, "w") as file, ThreadPoolExecutor(CORES) as pool:
        array = file.create_dataset(NISAR_ARRAY, image.shape, image.dtype, **storage)
        for corner, packed in zip(corners, pool.map(pack, corners), strict=True):
            array.id.write_direct_chunk(corner, packed)


def chunk_extents(path: Path) -> list[Extent]:
    if path.suffix == ".tif":
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
            return [(path, *place) for place in zip(page.dataoffsets, page.databytecounts, strict=True)]
    import h5py

    with h5py.File(path) as file:
        array = file[NISAR_ARRAY].id
        chunks = [array.get_chunk_info(k) for k in range(array.get_num_chunks())]
        return [(path, chunk.byte_offset, chunk.size) for chunk in chunks]


def inflating_seconds(extents: list[Extent]) -> float:
    """Times libdeflate on every core. Each thread reads chunks and inflates them into one buffer."""
    library = ctypes.CDLL(ctypes.util.find_library("deflate") or "libdeflate.so.0")
    library.libdeflate_alloc_decompressor.restype = ctypes.c_void_p
    library.libdeflate_free_decompressor.argtypes = [ctypes.c_void_p]
    inflate = library.libdeflate_zlib_decompress
    pointer, count = ctypes.c_void_p, ctypes.c_size_t
    inflate.argtypes = [pointer, pointer, count, pointer, count, pointer]
    files = {path: os.open(path, os.O_RDONLY) for path in {extent[0] for extent in extents}}
    waiting = iter(extents)
    room = 8 * CHUNK * CHUNK + 4096

    def work(buffers: np.ndarray) -> None:
        decompressor, length = library.libdeflate_alloc_decompressor(), ctypes.c_size_t()
        stored, inflated = (buffer.ctypes.data for buffer in buffers)
        for path, position, size in waiting:
            os.preadv(files[path], [buffers[0, :size].data], position)
            if inflate(decompressor, stored, size, inflated, room, ctypes.addressof(length)) != 0:
                raise RuntimeError(f"{path}: the chunk at byte {position} cannot be inflated")
        library.libdeflate_free_decompressor(decompressor)

    memory = np.ones((CORES, 2, room), np.uint8)
    with ThreadPoolExecutor(CORES) as pool:
        start = time.perf_counter()
        list(pool.map(work, memory))
        seconds = time.perf_counter() - start
    for descriptor in files.values():
        os.close(descriptor)
    return seconds

"""Removes what an earlier raster left beside a name, where that would hide or misread the new one."""

import re
import xml.etree.ElementTree as ET
from contextlib import suppress
from pathlib import Path

from .._errors import InputError
from ._sidecars import Raster, described_by_xml

# GDAL's statistics and overviews, which hold only for the samples that they were made from.
_DERIVED = (".aux.xml", ".ovr", ".msk.ovr")
_RAW_LAYOUT = ("ImageOffset", "PixelOffset", "LineOffset", "ByteOrder")


def _envi_layout(header: bytes) -> dict[bytes, bytes]:
    items = dict(re.findall(rb"(?m)^\s*([a-z ]*[a-z])\s*=\s*(\w+)", header.lower()))
    # Interleaving means nothing for one band.
    keys = [b"samples", b"lines", b"bands", b"data type"] + [b"interleave"] * (items.get(b"bands") != b"1")
    return {key: items.get(key, b"") for key in keys} | {
        key: items.get(key, b"0") for key in (b"header offset", b"byte order")
    }


def _envi_misreads(header: Path, raster: Raster) -> bool:
    text = header.read_bytes()
    return text.startswith(b"ENVI") and _envi_layout(text) != _envi_layout(raster.envi_header())


def _raw_bands(vrt: bytes, name: str) -> list[set[tuple[str, str | None]]]:
    """Give what a VRT states of each band that it reads from the flat file of this name."""
    root = ET.fromstring(vrt)
    size = {(key, root.get(key)) for key in ("rasterXSize", "rasterYSize")}
    return [
        {*size, ("dataType", band.get("dataType"))}
        | {(one.tag, (one.text or "").strip()) for one in band if one.tag in _RAW_LAYOUT}
        for band in root.iterfind("VRTRasterBand[@subClass='VRTRawRasterBand']")
        if Path(band.findtext("SourceFilename", "")).name == name
    ]


def _reads_other_bands(vrt: bytes, raster: Raster) -> bool:
    real = _raw_bands(raster.vrt(), raster.path.name)
    return any(not any(band <= one for one in real) for band in _raw_bands(vrt, raster.path.name))


def _vrt_misreads(vrt: Path, raster: Raster) -> bool:
    return _reads_other_bands(vrt.read_bytes(), raster)


def _xml_misreads(_: Path, raster: Raster) -> bool:
    return _reads_other_bands(described_by_xml(raster.path).vrt(), raster)


def _has_namesake(raster: Raster) -> bool:
    """Whether STEM.hdr could be another file's, as a.hdr could be a.slc's and not a.off's."""
    path = raster.path
    return any(
        path.stem in (other.stem, other.name)
        and other != path
        and other.suffix not in (".hdr", ".xml", ".vrt")
        for other in path.parent.iterdir()
    )


def remove_stale_sidecars(raster: Raster) -> None:
    """Headers that fit the raster stay, since NISAR writes its own before it runs Ampcor."""
    if not raster.path.is_file():  # Such as a pipe.
        return
    for suffix in _DERIVED:
        raster.beside(suffix).unlink(missing_ok=True)
    # Users give the ending of GDAL's masks to their own rasters too.
    if (mask := raster.beside(".msk")).is_file() and b"INTERNAL_MASK_FLAGS" in mask.read_bytes():
        mask.unlink()
    headers = {
        raster.beside(".hdr"): _envi_misreads,
        raster.beside(".vrt"): _vrt_misreads,
        raster.beside(".xml"): _xml_misreads,
    }
    short = raster.path.with_suffix(".hdr")
    headers[short] = _envi_misreads
    if short.is_file() and _has_namesake(raster):
        del headers[short]
    for header, misreads in headers.items():
        with suppress(InputError, ET.ParseError):  # It is not a header, so it is someone else's.
            if header.is_file() and misreads(header, raster):
                header.unlink()

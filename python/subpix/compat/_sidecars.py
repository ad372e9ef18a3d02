"""The files that describe a flat binary raster: ISCE2's XML, GDAL's VRT and ENVI's header."""

import sys
import xml.etree.ElementTree as ET
from pathlib import Path
from typing import NamedTuple

from .._errors import InputError
from .._staging import staged


class _SampleType(NamedTuple):
    size: int  # Bytes.
    gdal: str
    envi: int


# By ISCE2's names.
_TYPES = {
    "BYTE": _SampleType(1, "Byte", 1),
    "SHORT": _SampleType(2, "Int16", 2),
    "INT": _SampleType(4, "Int32", 3),
    "FLOAT": _SampleType(4, "Float32", 4),
    "DOUBLE": _SampleType(8, "Float64", 5),
    "CFLOAT": _SampleType(8, "CFloat32", 6),
    "CDOUBLE": _SampleType(16, "CFloat64", 9),
}


def _text(root: ET.Element) -> bytes:
    ET.indent(root, "    ")
    # GDAL knows these formats by their first tag, and UTF-8 needs no declaration.
    return ET.tostring(root, encoding="unicode").encode(errors="surrogateescape") + b"\n"


def _add_properties(parent: ET.Element, **values: object) -> None:
    for name, value in values.items():
        ET.SubElement(ET.SubElement(parent, "property", name=name), "value").text = str(value)


class Raster(NamedTuple):
    path: Path
    rows: int
    cols: int
    bands: int
    data_type: str = "FLOAT"
    scheme: str = "BIP"
    big_endian: bool = sys.byteorder == "big"
    no_data: int | None = None

    def beside(self, suffix: str) -> Path:
        return Path(f"{self.path}{suffix}")

    def xml(self) -> bytes:
        root = ET.Element("imageFile")
        _add_properties(
            root,
            access_mode="read",
            byte_order="b" if self.big_endian else "l",
            data_type=self.data_type,
            extra_file_name=self.beside(".vrt"),
            file_name=self.path,
            length=self.rows,
            number_bands=self.bands,
            scheme=self.scheme,
            width=self.cols,
            xmax=self.cols,
            xmin=0,
        )
        for name, size in (("coordinate1", self.cols), ("coordinate2", self.rows)):
            axis = ET.SubElement(root, "component", name=name)
            ET.SubElement(axis, "factorymodule").text = "isceobj.Image"
            ET.SubElement(axis, "factoryname").text = "createCoordinate"
            _add_properties(axis, delta=1, endingvalue=size, size=size, startingvalue=0)
        return _text(root)

    def vrt(self) -> bytes:
        size, gdal_type, _ = _TYPES[self.data_type]
        # Samples from one band, pixel and row to the next.
        band_step, pixel_step, row_step = {
            "BIP": (1, self.bands, self.bands * self.cols),
            "BIL": (self.cols, 1, self.bands * self.cols),
            "BSQ": (self.rows * self.cols, 1, self.cols),
        }[self.scheme]
        root = ET.Element("VRTDataset", rasterXSize=str(self.cols), rasterYSize=str(self.rows))
        for k in range(self.bands):
            band = ET.SubElement(
                root, "VRTRasterBand", dataType=gdal_type, band=str(k + 1), subClass="VRTRawRasterBand"
            )
            ET.SubElement(band, "SourceFilename", relativeToVRT="1").text = self.path.name
            for tag, value in {
                "ByteOrder": "MSB" if self.big_endian else "LSB",
                "ImageOffset": k * band_step * size,
                "PixelOffset": pixel_step * size,
                "LineOffset": row_step * size,
                "NoDataValue": self.no_data,
            }.items():
                if value is not None:
                    ET.SubElement(band, tag).text = str(value)
        return _text(root)

    def envi_header(self) -> bytes:
        items = {
            "samples": self.cols,
            "lines": self.rows,
            "bands": self.bands,
            "header offset": 0,
            "file type": "ENVI Standard",
            "data type": _TYPES[self.data_type].envi,
            "interleave": self.scheme.lower(),
            "byte order": int(self.big_endian),
            "data ignore value": self.no_data,
        }
        lines = (f"{key} = {value}\n" for key, value in items.items() if value is not None)
        return "".join(["ENVI\n", *lines]).encode()

    def sidecars(self) -> dict[Path, bytes]:
        """What ISCE2 keeps beside every raster."""
        return {self.beside(".xml"): self.xml(), self.beside(".vrt"): self.vrt()}


def write_all(contents: dict[Path, bytes]) -> None:
    with staged(contents) as files:
        for file, content in zip(files, contents.values(), strict=True):
            file.write(content)


def _read_xml(image: Path) -> tuple[ET.Element, dict[str, ET.Element]]:
    """The document, and its values by name. Old releases wrote the names in capitals."""
    try:
        root = ET.parse(f"{image}.xml").getroot()
    except ET.ParseError as error:
        raise InputError(f"{image}.xml: {error}") from None
    values = {one.get("name", "").lower(): one.find("value") for one in root.findall("property")}
    return root, {name: value for name, value in values.items() if value is not None}


def fix_xml(image: Path) -> None:
    """Make the XML name the image where it lies now, and keep all else in it."""
    root, values = _read_xml(image)
    for name, suffix in (("file_name", ""), ("extra_file_name", ".vrt"), ("metadata_location", ".xml")):
        if name in values:
            values[name].text = f"{image.absolute()}{suffix}"
    write_all({Path(f"{image}.xml"): _text(root)})


def described_by_xml(image: Path) -> Raster:
    """Read the layout from the XML beside an image."""
    given = {name: (value.text or "").strip().upper() for name, value in _read_xml(image)[1].items()}
    try:
        rows, cols, bands = int(given["length"]), int(given["width"]), int(given.get("number_bands", 1))
        big_endian = given.get("byte_order", "L").startswith("B")
        raster = Raster(image, rows, cols, bands, given["data_type"], given.get("scheme", "BIP"), big_endian)
        raster.vrt()  # It looks up the type and the scheme.
    except (KeyError, ValueError) as error:
        raise InputError(f"{image}.xml: a value is missing or not understood: {error}") from None
    return raster


def fix_vrt(image: Path) -> None:
    """Write the VRT anew from the XML, so that it reads the image's own file."""
    if not image.is_file():
        raise InputError(f"{image}: does not exist, so its VRT cannot be made to read it")
    write_all({Path(f"{image}.vrt"): described_by_xml(image).vrt()})

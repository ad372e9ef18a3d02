"""Each function's keywords. Written by scripts/write_keywords.py; do not edit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypedDict

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import DTypeLike

    from ._call import FilePath
    from ._types import Date, Duration, ImageLike, Numbers, Size


class CoregisterOptions(TypedDict, total=False):
    report: FilePath | None
    preview: FilePath | None
    resume: bool
    model: Literal["auto", "shift", "affine", "polynomial", "rubbersheet"]
    degree: int
    window: Size | Sequence[Size] | Literal["auto"]
    search: Size | ImageLike | Literal["auto"]
    step: Size
    start: Numbers | None
    count: Size | None
    prior: Numbers | ImageLike
    mask: ImageLike | None
    correlator: Literal["auto", "direct", "fft"]
    passes: int | Literal["auto"]
    method: Literal["auto", "amplitude", "coherent"]
    prefilter: str | Sequence[str]
    prefilter_width: float
    smoothing_width: float
    same_contrast: bool
    no_static_layer: bool
    no_second_search: bool
    min_significance: float
    min_margin: float
    min_peak: float
    min_snr: float
    max_sigma: float
    constant_run: float | Literal["auto"]
    outlier_threshold: float | Literal["auto"]
    fill: bool
    kernel: Literal["optimal", "nearest", "bilinear", "bicubic", "spline", "sinc"]
    taps: int | None
    sinc_phases: int
    sinc_beta: float
    sinc_pedestal: float
    sinc_table: ImageLike | None
    bandwidth: float | Numbers
    doppler: float | ImageLike | Literal["auto"]
    line_rate: float | None
    carrier: Sequence[Numbers] | None
    carrier_origin: Numbers
    carrier_scale: Numbers
    flatten_reference: Numbers | None
    flatten_secondary: Numbers | None
    band: int | None
    frequency: float | None
    polarisation: float | None
    no_data: float | None
    shape: Size | None
    dtype: DTypeLike | None
    byte_order: Literal["little", "big"] | None
    reference_band: int | None
    reference_frequency: float | None
    reference_polarisation: float | None
    reference_no_data: float | None
    reference_shape: Size | None
    reference_dtype: DTypeLike | None
    reference_byte_order: Literal["little", "big"] | None
    secondary_band: int | None
    secondary_frequency: float | None
    secondary_polarisation: float | None
    secondary_no_data: float | None
    secondary_shape: Size | None
    secondary_dtype: DTypeLike | None
    secondary_byte_order: Literal["little", "big"] | None
    device: str
    threads: int
    memory: int | str
    overwrite: bool


class CorrectOptions(TypedDict, total=False):
    report: FilePath | None
    preview: FilePath | None
    psf: ImageLike | None
    noise: float | None
    bayer: Literal["RGGB", "GRBG", "GBRG", "BGGR"] | None
    band: int | None
    frequency: float | None
    polarisation: float | None
    no_data: float | None
    shape: Size | None
    dtype: DTypeLike | None
    byte_order: Literal["little", "big"] | None
    device: str
    threads: int
    memory: int | str
    overwrite: bool


class DisparityOptions(TypedDict, total=False):
    report: FilePath | None
    preview: FilePath | None
    range: Numbers | None
    psf: ImageLike | None
    init: ImageLike | None
    init_scale: float | None
    surface_radius: float | None
    bayer: Literal["RGGB", "GRBG", "GBRG", "BGGR"] | None
    band: int | None
    frequency: float | None
    polarisation: float | None
    no_data: float | None
    shape: Size | None
    dtype: DTypeLike | None
    byte_order: Literal["little", "big"] | None
    device: str
    threads: int
    memory: int | str
    overwrite: bool


class OffsetsOptions(TypedDict, total=False):
    report: FilePath | None
    preview: FilePath | None
    resume: bool
    window: Size | Sequence[Size] | Literal["auto"]
    search: Size | ImageLike | Literal["auto"]
    step: Size
    start: Numbers | None
    count: Size | None
    prior: Numbers | ImageLike
    mask: ImageLike | None
    correlator: Literal["auto", "direct", "fft"]
    passes: int | Literal["auto"]
    method: Literal["auto", "amplitude", "coherent"]
    prefilter: str | Sequence[str]
    prefilter_width: float
    smoothing_width: float
    same_contrast: bool
    no_static_layer: bool
    no_second_search: bool
    min_significance: float
    min_margin: float
    min_peak: float
    min_snr: float
    max_sigma: float
    constant_run: float | Literal["auto"]
    outlier_threshold: float | Literal["auto"]
    fill: bool
    dates: tuple[Date, Date] | str | None
    interval: Duration | None
    velocity_unit: Literal["m/yr", "m/d", "m/s"]
    true_north: bool
    stable: ImageLike | None
    strain: bool
    strain_reach: int
    band: int | None
    frequency: float | None
    polarisation: float | None
    no_data: float | None
    shape: Size | None
    dtype: DTypeLike | None
    byte_order: Literal["little", "big"] | None
    reference_band: int | None
    reference_frequency: float | None
    reference_polarisation: float | None
    reference_no_data: float | None
    reference_shape: Size | None
    reference_dtype: DTypeLike | None
    reference_byte_order: Literal["little", "big"] | None
    secondary_band: int | None
    secondary_frequency: float | None
    secondary_polarisation: float | None
    secondary_no_data: float | None
    secondary_shape: Size | None
    secondary_dtype: DTypeLike | None
    secondary_byte_order: Literal["little", "big"] | None
    device: str
    threads: int
    memory: int | str
    overwrite: bool


class SampleOptions(TypedDict, total=False):
    kernel: Literal["optimal", "nearest", "bilinear", "bicubic", "spline", "sinc"]
    taps: int | None
    sinc_phases: int
    sinc_beta: float
    sinc_pedestal: float
    sinc_table: ImageLike | None
    bandwidth: float
    device: str
    threads: int
    memory: int | str


class PhaseCorrelationOptions(TypedDict, total=False):
    band: int | None
    frequency: float | None
    polarisation: float | None
    no_data: float | None
    shape: Size | None
    dtype: DTypeLike | None
    byte_order: Literal["little", "big"] | None
    reference_band: int | None
    reference_frequency: float | None
    reference_polarisation: float | None
    reference_no_data: float | None
    reference_shape: Size | None
    reference_dtype: DTypeLike | None
    reference_byte_order: Literal["little", "big"] | None
    secondary_band: int | None
    secondary_frequency: float | None
    secondary_polarisation: float | None
    secondary_no_data: float | None
    secondary_shape: Size | None
    secondary_dtype: DTypeLike | None
    secondary_byte_order: Literal["little", "big"] | None
    peaks: int
    min_distance: float
    min_overlap: int
    raw_scores: bool
    double_precision: bool
    device: str
    threads: int
    memory: int | str


class ReadImageOptions(TypedDict, total=False):
    band: int | None
    frequency: float | None
    polarisation: float | None
    no_data: float | None
    shape: Size | None
    dtype: DTypeLike | None
    byte_order: Literal["little", "big"] | None
    threads: int
    memory: int | str


class ResampleOptions(TypedDict, total=False):
    report: FilePath | None
    preview: FilePath | None
    resume: bool
    offsets: ImageLike | None
    shift: Numbers | None
    like: ImageLike | None
    kernel: Literal["optimal", "nearest", "bilinear", "bicubic", "spline", "sinc"]
    taps: int | None
    sinc_phases: int
    sinc_beta: float
    sinc_pedestal: float
    sinc_table: ImageLike | None
    bandwidth: float | Numbers
    doppler: float | ImageLike | Literal["auto"]
    line_rate: float | None
    carrier: Sequence[Numbers] | None
    carrier_origin: Numbers
    carrier_scale: Numbers
    flatten_reference: Numbers | None
    flatten_secondary: Numbers | None
    band: int | None
    frequency: float | None
    polarisation: float | None
    no_data: float | None
    shape: Size | None
    dtype: DTypeLike | None
    byte_order: Literal["little", "big"] | None
    like_band: int | None
    like_frequency: float | None
    like_polarisation: float | None
    like_no_data: float | None
    like_shape: Size | None
    like_dtype: DTypeLike | None
    like_byte_order: Literal["little", "big"] | None
    device: str
    threads: int
    memory: int | str
    overwrite: bool


class SimulateOptions(TypedDict, total=False):
    size: int | Size | None
    seed: int
    pattern: Literal["speckle", "texture"]
    coherence: float
    doppler: float
    doppler_rate: float
    shift: Numbers
    flow: float
    threads: int
    memory: int | str


class SimulateScanOptions(TypedDict, total=False):
    size: int | Size | None
    seed: int
    overlap: float
    jitter: float
    backlash: float
    angle: float
    shading: float
    sensor_pattern: float
    noise: float
    empty: float
    threads: int
    memory: int | str
    overwrite: bool


class StitchOptions(TypedDict, total=False):
    positions: FilePath | None
    mist_positions: FilePath | None
    fiji_positions: FilePath | None
    seams: FilePath | None
    report: FilePath | None
    preview: FilePath | None
    resume: bool
    sub_grid: Numbers | None
    time: int | str | None
    z: int | None
    pixel_size: float | None
    stage_unit: str | None
    tile_dir: FilePath | None
    grid: Size | None
    origin: Literal["upper-left", "upper-right", "lower-left", "lower-right"]
    numbering: Literal["rows", "rows-snake", "columns", "columns-snake"]
    first_tile: int | None
    first_row: int | None
    first_col: int | None
    reuse: FilePath | None
    channel: int | str | None
    overlap: float | Numbers | None
    search: float | None
    repeatability: float | None
    bin: int
    blend: Literal["overlay", "average", "linear"] | None
    alpha: float
    whole_pixels: bool
    kernel: Literal["optimal", "nearest", "bilinear", "bicubic", "spline", "sinc"]
    flat: ImageLike | None
    dark: ImageLike | None
    compression: Literal["deflate", "none"]
    channel_names: str | Sequence[str] | None
    device: str
    threads: int
    memory: int | str
    overwrite: bool


class CorrelateOptions(TypedDict, total=False):
    bayer: Literal["RGGB", "GRBG", "GBRG", "BGGR"] | None
    band: int | None
    frequency: float | None
    polarisation: float | None
    no_data: float | None
    shape: Size | None
    dtype: DTypeLike | None
    byte_order: Literal["little", "big"] | None
    kernels: ImageLike | None
    fat_zero: float | None
    sigma: float
    radius: int
    keep_mean: bool
    device: str
    threads: int
    memory: int | str


class ForwardOptions(TypedDict, total=False):
    bayer: Literal["RGGB", "GRBG", "GBRG", "BGGR"] | None
    band: int | None
    frequency: float | None
    polarisation: float | None
    no_data: float | None
    shape: Size | None
    dtype: DTypeLike | None
    byte_order: Literal["little", "big"] | None
    kernels: ImageLike | None
    device: str
    threads: int
    memory: int | str


class InverseOptions(TypedDict, total=False):
    device: str
    threads: int
    memory: int | str


class StitchedMosaicOptions(TypedDict, total=False):
    blend: Literal["overlay", "average", "linear"] | None
    alpha: float
    whole_pixels: bool
    kernel: Literal["optimal", "nearest", "bilinear", "bicubic", "spline", "sinc"]
    flat: ImageLike | None
    dark: ImageLike | None
    channel_names: str | Sequence[str] | None
    threads: int
    memory: int | str


class StitchedSaveOptions(TypedDict, total=False):
    positions: FilePath | None
    mist_positions: FilePath | None
    fiji_positions: FilePath | None
    seams: FilePath | None
    report: FilePath | None
    preview: FilePath | None
    resume: bool
    blend: Literal["overlay", "average", "linear"] | None
    alpha: float
    whole_pixels: bool
    kernel: Literal["optimal", "nearest", "bilinear", "bicubic", "spline", "sinc"]
    flat: ImageLike | None
    dark: ImageLike | None
    compression: Literal["deflate", "none"]
    channel_names: str | Sequence[str] | None
    threads: int
    memory: int | str
    overwrite: bool

"""Quick looks at results, with matplotlib."""

from __future__ import annotations

import io
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _arrays
from ._labels import Band

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from numpy.typing import NDArray

_MOST_PIXELS = 1200  # A figure shows no more than this on a side.
_NO_DATA = "#c9b8a0"  # This colour is in none of the colour maps used.
_SEAM_COLOURS = {"measured": "#009e73", "guided": "#56b4e9", "inferred": "#e69f00", "rejected": "#d55e00"}


class Plottable(ABC):
    @abstractmethod
    def _draw(self, figure: Figure) -> None: ...

    def plot(self) -> Figure:
        """Draw it in a new matplotlib figure. A notebook shows the same without being asked."""
        from matplotlib import pyplot

        figure = pyplot.figure(layout="constrained")
        self._draw(figure)
        return figure

    def _repr_png_(self) -> bytes | None:
        # A result that went to a file may be too large to read unasked.
        if find_spec("matplotlib") is None or getattr(self, "path", None) is not None:
            return None
        from matplotlib.figure import Figure

        figure, png = Figure(layout="constrained"), io.BytesIO()
        self._draw(figure)
        figure.savefig(png, format="png")
        return png.getvalue()


def _limits(values: NDArray[Any]) -> tuple[float, float]:
    known = values[np.isfinite(values)]
    low, high = np.percentile(known, (1, 99)) if known.size else (0, 1)
    return float(low), float(high)


def _map(
    axes: Axes, values: NDArray[Any], title: str, unit: str, extent: Any, colours: str = "viridis"
) -> None:
    import matplotlib

    low, high = _limits(values)
    if colours == "RdBu_r":
        # Diverging about zero, unless a common shift would then hide all the detail.
        low, high, colours = (
            (-max(-low, high), max(-low, high), colours) if low < 0 < high else (low, high, "viridis")
        )
    palette = matplotlib.colormaps[colours].with_extremes(bad=_NO_DATA)
    shown = axes.imshow(values, extent=extent, cmap=palette, vmin=low, vmax=high)
    axes.figure.colorbar(shown, ax=axes, label=unit)
    axes.set_title(title, parse_math=False)


def _panels(figure: Figure, count: int, extent: Sequence[float]) -> list[Axes]:
    rows = (count + 1) // 2
    aspect = float(np.clip((extent[2] - extent[3]) / (extent[1] - extent[0]), 0.3, 1.3))
    figure.set_size_inches(10 if count > 1 else 7, rows * (0.8 + aspect * (3.6 if count > 1 else 5.4)))
    return [figure.add_subplot(rows, min(count, 2), number + 1) for number in range(count)]


def draw_field(
    figure: Figure, bands: Mapping[str, NDArray[Any]], extent: Any, statuses: Sequence[str]
) -> None:
    from matplotlib import colormaps
    from matplotlib.colors import ListedColormap

    panels = _panels(figure, 4, extent)
    _map(panels[0], bands["down"], "down", "px", extent, "RdBu_r")
    _map(panels[1], bands["across"], "across", "px", extent, "RdBu_r")
    _map(
        panels[2],
        np.sqrt(np.fmax(bands["var_down"], bands["var_across"])),
        "standard error",
        "px",
        extent,
        "magma",
    )
    codes, which = np.unique(bands["status"], return_inverse=True)
    colours = ListedColormap([colormaps["tab10"](int(code) - 1) if code else "0.93" for code in codes])
    shown = panels[3].imshow(
        which.reshape(bands["status"].shape),
        extent=extent,
        cmap=colours,
        vmin=-0.5,
        vmax=len(codes) - 0.5,
        interpolation="nearest",
    )
    figure.colorbar(shown, ax=panels[3]).set_ticks(
        range(len(codes)), labels=[statuses[code] for code in codes]
    )
    panels[3].set_title("status")


def draw_image(
    figure: Figure, planes: Any, bands: Sequence[Band], no_data: float | None, cell: int
) -> list[Axes]:
    """Show colour, or up to four bands; of complex ones, the modulus. `cell` is a pixel's side."""
    rows, cols = planes.shape[1:]
    skip = -(-max(rows, cols) // _MOST_PIXELS)
    few = _arrays.to_host(planes[:4, ::skip, ::skip])
    values = np.where(few == no_data, np.nan, np.abs(few) if np.iscomplexobj(few) else few.astype(float))
    extent = (-0.5, cols * cell - 0.5, rows * cell - 0.5, -0.5)
    if bands[0].colour == "Red" and len(bands) >= 3:
        low, high = _limits(values[:3])
        (axes,) = _panels(figure, 1, extent)
        axes.imshow(
            np.nan_to_num(np.dstack(list(values[:3])) - low).clip(0, high - low) / (high - low or 1),
            extent=extent,
        )
        return [axes]
    panels = _panels(figure, len(values), extent)
    for axes, plane, band in zip(panels, values, bands, strict=False):
        _map(
            axes,
            plane * band.scale + band.offset,
            band.name,
            band.unit,
            extent,
            "viridis" if cell > 1 or band.unit else "gray",
        )
    return panels


def level_for(side: float) -> int:
    """Give the first level of a mosaic's pyramid that fits a figure, from the mosaic's longer side."""
    return max(int(np.ceil(np.log2(side / _MOST_PIXELS))), 0)


def draw_scan(
    figure: Figure,
    planes: Any,
    bands: Sequence[Band],
    level: int,
    centres: NDArray[Any],
    all_seams: NDArray[Any],
) -> None:
    """Show one level of a mosaic, with a line across each seam. `centres` are in full-size pixels."""
    from matplotlib.collections import LineCollection

    axes = draw_image(figure, planes if bands[0].colour else planes[:1], bands, None, 1 << level)[0]
    middles = centres[:, ::-1]
    for status, colour in _SEAM_COLOURS.items():
        if len(seams := all_seams[all_seams["status"] == status]):
            first, second = middles[seams["first"]], middles[seams["second"]]
            ends = np.stack([0.7 * first + 0.3 * second, 0.3 * first + 0.7 * second], axis=1)
            axes.add_collection(LineCollection(list(ends), colors=colour, label=f"{len(seams)} {status}"))
    if len(all_seams):
        figure.legend(loc="outside lower center", ncols=len(_SEAM_COLOURS))

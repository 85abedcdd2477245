"""A map as a PNG, SVG or PDF picture, with a panel for each year. Sizes are in inches."""

import math
import re
import textwrap
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.path import Path as Outline
from PIL import Image, ImageColor

from spatial_dtr.core.errors import InputError
from spatial_dtr.report.maps.outlines import outlines
from spatial_dtr.report.table_map.choropleth import Choropleth, MapFrame
from spatial_dtr.report.table_map.scales import NO_DATA_COLOUR, Scale, ramp_colours

MOST_PANELS = 48
DOTS_PER_INCH = 150
MARGIN = 0.3
INK, SOFT, BORDER = "#1d2733", "#535e6b", "#6b7580"
STYLE = {
    "text.parse_math": False,  # users' text is never a formula
    "text.color": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "map",
    "pdf.fonttype": 42,
    "path.simplify": False,  # it treats each zone alone, which would open gaps
    "path.snap": False,
}
# A tenth of a point is finer than print, and neighbours' shared corners are cut alike.
_SVG_POINT = re.compile(rb"\n(L) (\d+\.\d)\d* (\d+\.\d)\d* ")
_UNDATED = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}


def write_picture(drawing: Choropleth, path: Path) -> None:
    """Write the map to `path`, in the format that its suffix names."""
    if len(drawing.frames) > MOST_PANELS:
        raise InputError(
            f"The table has {len(drawing.frames)} years, and a picture holds {MOST_PANELS}. "
            "Choose one with --year, or write an .html file."
        )
    # Made in memory, because the PDF writer does not report a full disk as an OSError.
    suffix, data = path.suffix.lower(), BytesIO()
    with matplotlib.style.context(["default", STYLE]):
        _figure(drawing).savefig(
            data, format=suffix[1:], dpi=DOTS_PER_INCH, metadata=_UNDATED.get(suffix)
        )
    if suffix == ".png":
        _write_small_png(data, drawing.scale, path)
    elif suffix == ".svg":
        path.write_bytes(_SVG_POINT.sub(rb"\1\2 \3", data.getvalue()))
    else:
        path.write_bytes(data.getvalue())


def _write_small_png(data: BytesIO, scale: Scale, path: Path) -> None:
    """Save the picture with a palette that keeps the scale's colours: a third the size."""
    with Image.open(data) as image:
        exact = image.convert("RGB")
    ramp = ramp_colours(scale.colours, np.linspace(0, 1, 129)) if scale.ramp else scale.colours
    kept = [ImageColor.getrgb(colour) for colour in ("white", NO_DATA_COLOUR, *ramp)]
    edges = exact.quantize(256 - len(kept), Image.Quantize.MAXCOVERAGE).getpalette() or []
    palette = np.vstack([kept, np.reshape(edges, (-1, 3))])
    pixels = np.asarray(exact, np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    codes, distinct = pd.factorize(pixels.ravel())
    colours = (distinct[:, None] >> [16, 8, 0]) & 255
    nearest = np.argmin((palette**2).sum(axis=1) - 2 * colours @ palette.T, axis=1)
    small = Image.fromarray(nearest.astype(np.uint8)[codes].reshape(pixels.shape))
    small.putpalette(palette.ravel().tolist())
    small.save(path, dpi=(DOTS_PER_INCH, DOTS_PER_INCH))


def _figure(drawing: Choropleth) -> Figure:
    count = len(drawing.frames)
    across = count if count <= 3 else math.ceil(math.sqrt(count))
    down, width = math.ceil(count / across), 6.4 if count == 1 else 10
    panel_width = (width - 2 * MARGIN) / across
    shapes, shape = _shapes(drawing, pixels=round(panel_width * DOTS_PER_INCH))
    caption = 0.35 if count > 1 else 0
    panel_height = panel_width * min(max(shape, 0.2), 1.2) + caption
    canvas = _Canvas(width)
    canvas.write(drawing.title, size=15, colour=INK, weight="bold")
    canvas.write(drawing.subtitle, size=11)
    top = canvas.take(down * panel_height + 0.2) + 0.1
    for place, frame in enumerate(drawing.frames):
        row, column = divmod(place, across)
        box = MARGIN + column * panel_width, top + row * panel_height + caption
        axes = canvas.axes(*box, panel_width, panel_height - caption)
        _draw_zones(axes, shapes, frame, border=0.3 if count == 1 else 0.12)
        if count > 1:
            gaps = f", {frame.gaps:,} with no data" if frame.gaps else ""
            axes.set_title(frame.label + gaps, size=10 if across < 5 else 8, pad=2)
    _draw_legend(canvas, drawing)
    if drawing.undrawn:
        canvas.write(f"Zones without a shape, which are not drawn: {drawing.undrawn:,}.", size=9)
    if drawing.synthetic:
        warning = "Synthetic data: simulated, and not for real decisions."
        canvas.write(warning, size=9, colour="#a34700", weight="bold")
    return canvas.finished()


class _Canvas:
    """A figure that is filled from the top, and ends where its content does."""

    def __init__(self, width: float) -> None:
        self.figure, self.width, self.height = Figure(), width, MARGIN * 0.7
        self._boxes: list[tuple[Axes, tuple[float, float, float, float]]] = []

    def take(self, height: float) -> float:
        """Set a band aside, and return how far down it starts."""
        self.height += height
        return self.height - height

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1))
        self._boxes.append((axes, (left, top, width, height)))
        return axes

    def band(self, height: float) -> Axes:
        axes = self.axes(MARGIN, self.take(height), self.width - 2 * MARGIN, height)
        axes.set_axis_off()
        return axes

    def write(self, text: str, size: float, colour: str = SOFT, weight: str = "normal") -> None:
        letters = int((self.width - 2 * MARGIN) * 72 / (0.64 * size))
        for line in textwrap.wrap(_printable(text), letters, max_lines=4):
            band = self.band(1.5 * size / 72)
            band.text(0, 0.3, line, size=size, color=colour, weight=weight)

    def finished(self) -> Figure:
        size = self.width, self.height + MARGIN / 2
        self.figure.set_size_inches(size)
        for axes, (left, top, width, height) in self._boxes:
            box = np.array([left, size[1] - top - height, width, height]) / np.tile(size, 2)
            axes.set_position(tuple(box))
        return self.figure


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _shapes(drawing: Choropleth, pixels: int) -> tuple[dict[int, Outline], float]:
    """The drawn zones by position, true to scale at their middle latitude; and height / width."""
    grid = outlines(drawing.zones.geometry, pixels)
    rings = {
        zone: [np.reshape(steps, (-1, 2)).cumsum(axis=0) for steps in each]
        for zone, each in enumerate(grid["zones"])
        if each
    }
    east, north = np.max([ring.max(axis=0) for each in rings.values() for ring in each], axis=0)
    squeeze = math.cos(math.radians(grid["corner"][1] + north * grid["cell"] / 2))
    shapes = {
        zone: Outline.make_compound_path(*(_closed(ring * [squeeze, 1]) for ring in each))
        for zone, each in rings.items()
    }
    return shapes, north / max(east * squeeze, 1)


def _closed(ring: np.ndarray) -> Outline:
    """`ring` as a closed path. The single point of a tiny zone is doubled to make one."""
    return Outline(ring if len(ring) > 1 else ring[[0, 0]], closed=True)


def _draw_zones(axes: Axes, shapes: dict[int, Outline], frame: MapFrame, border: float) -> None:
    fills = [frame.fills[zone] or NO_DATA_COLOUR for zone in shapes]
    style: dict[str, Any] = {"edgecolors": BORDER, "linewidths": border, "joinstyle": "round"}
    zones = PathCollection(list(shapes.values()), facecolors=fills, clip_on=False, **style)
    axes.add_collection(zones, autolim=False)
    axes.update_datalim(np.vstack([shape.vertices for shape in shapes.values()]))
    axes.margins(0.02)
    axes.set_aspect("equal")
    axes.set_axis_off()


def _draw_legend(canvas: _Canvas, drawing: Choropleth) -> None:
    scale, frames = drawing.scale, drawing.frames
    keys = [] if scale.ramp else list(zip(scale.colours, scale.labels, strict=True))
    if scale.ramp:
        _draw_ramp(canvas, scale)
    if any(frame.gaps for frame in frames):
        count = f" ({frames[0].gaps:,} of {len(drawing.zones):,} zones)" if len(frames) == 1 else ""
        keys.append((NO_DATA_COLOUR, "No data" + count))
    if keys:
        _draw_keys(canvas, keys)


def _draw_ramp(canvas: _Canvas, scale: Scale, width: float = 4.4) -> None:
    top = canvas.take(0.7 if scale.unit else 0.5)
    axes = canvas.axes((canvas.width - width) / 2, top, width, 0.14)
    ramp = LinearSegmentedColormap.from_list("ramp", scale.colours)
    axes.imshow(np.linspace(0, 1, 256)[None], ramp, aspect="auto", extent=(0, 1, 0, 1))
    axes.set_xticks(np.linspace(0, 1, len(scale.labels)), scale.labels)
    axes.set_yticks([])
    axes.set_xlabel(scale.unit, size=9, color=SOFT)
    axes.tick_params(labelsize=9, length=3, width=0.4, color=BORDER, labelcolor=INK)
    axes.spines[:].set(linewidth=0.4, color=BORDER)


def _draw_keys(canvas: _Canvas, keys: list[tuple[str, str]]) -> None:
    texts = [_printable(text if len(text) <= 60 else text[:59] + "…") for _, text in keys]
    fitting = int((canvas.width - 2 * MARGIN) / (0.55 + 0.08 * max(map(len, texts))))
    across = min(max(fitting, 1), len(keys))
    patches = [Patch(facecolor=colour, edgecolor=BORDER, linewidth=0.4) for colour, _ in keys]
    band = canvas.band(0.2 * math.ceil(len(keys) / across) + 0.15)
    band.legend(patches, texts, loc="center", ncols=across, frameon=False, fontsize=9)

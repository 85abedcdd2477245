"""Decoding the chosen slices into images that are comparable between people."""

from itertools import groupby

import numpy as np
import torch
from pydicom import Dataset
from pydicom.pixels import get_decoder, pixel_array
from pydicom.uid import UID
from torch.nn import functional

from spatial_dtr.core.errors import InputError
from spatial_dtr.ddrowl.imaging.files import open_scan, reading
from spatial_dtr.ddrowl.imaging.headers import Slice, frame_value, read_dataset
from spatial_dtr.ddrowl.imaging.scans import Scan

MAX_SIDE = 4096


def require_decodable(scan: Scan) -> None:
    """Refuse now what the headers show that `read_pixels` could not read."""
    if max(scan.slices[0].shape) > MAX_SIDE:
        raise InputError(
            f"The scan {scan.path} has slices of more than {MAX_SIDE:,} pixels a side, which is "
            "the limit. Export it at a lower resolution."
        )
    for syntax in {one.syntax for one in scan.slices}:
        if not _has_decoder(syntax):
            raise _unsupported(scan, syntax)


def read_pixels(scan: Scan) -> np.ndarray:
    """Return pixels [slices, rows, columns] in the scanner's units, with high as bright.

    Padding, which fills the image outside the field of view, is as dark as the darkest of the rest.
    """
    require_decodable(scan)
    images = []
    with open_scan(scan.path) as files:
        for name, slices in groupby(scan.slices, key=lambda one: one.file):
            with reading(scan.path, name), files.open(name) as file:
                data = read_dataset(file, pixels=True)
                images += [_decode(scan, data, one) for one in slices]
    pixels = np.stack(images)
    return np.nan_to_num(pixels, nan=0 if np.isnan(pixels).all() else np.nanmin(pixels))


def prepare(scan: Scan, size: int) -> torch.Tensor:
    """Return images [slices, size, size] in [0, 1]: upright, in proportion and padded black."""
    pixels, spacing = _upright(_windowed(scan, read_pixels(scan)), scan.slices[0])
    extent = np.multiply(pixels.shape[1:], spacing)
    rows, columns = (max(1, round(side)) for side in size * extent / extent.max())
    images = torch.from_numpy(pixels.copy())[None]
    images = functional.interpolate(images, (rows, columns), mode="bilinear", antialias=True)[0]
    top, left = (size - rows) // 2, (size - columns) // 2
    return functional.pad(images, (left, size - columns - left, top, size - rows - top))


def _has_decoder(syntax: UID) -> bool:
    try:
        return get_decoder(syntax).is_available
    except NotImplementedError:
        return False


def _unsupported(scan: Scan, syntax: UID, hint: str = "") -> InputError:
    return InputError(
        f"The scan {scan.path} is compressed as {syntax.name}, which no installed decoder could "
        f"read.{hint} Export it uncompressed or, for any kind of JPEG, run "
        '`pip install "pylibjpeg[all]"`.'
    )


def _decode(scan: Scan, data: Dataset, one: Slice) -> np.ndarray:
    """Return a slice [rows, columns], with NaN for its padding."""
    try:
        stored = pixel_array(data, index=one.frame)
    except RuntimeError as error:  # every decoder failed
        raise _unsupported(scan, one.syntax, " The file may also be damaged.") from error
    image = stored.astype(np.float32)
    if image.ndim == 3:
        image = image.mean(axis=2)
    slope, intercept = (
        frame_value(data, one.frame, "PixelValueTransformationSequence", keyword)
        for keyword in ("RescaleSlope", "RescaleIntercept")
    )
    image = image * float(slope or 1) + float(intercept or 0)
    if not np.isfinite(image).all():
        raise ValueError("some pixels are not numbers")
    if stored.ndim == 2 and not scan.as_stored:
        image[_is_padding(data, stored)] = np.nan
    return -image if data.get("PhotometricInterpretation") == "MONOCHROME1" else image


def _is_padding(data: Dataset, stored: np.ndarray) -> np.ndarray:
    """Mark the values from the header's padding value to its range limit, before any rescaling."""
    kind = {"float32": "Float", "float64": "DoubleFloat"}.get(stored.dtype.name, "")
    value, limit = (data.get(f"{kind}PixelPadding{end}") for end in ("Value", "RangeLimit"))
    if not isinstance(value, int | float):
        return np.zeros(stored.shape, bool)
    # The cast mends a signed value that was written as unsigned, such as 63536 for -2000.
    ends = np.array([value, value if limit is None else limit]).astype(stored.dtype)
    return (stored >= ends.min()) & (stored <= ends.max())


def _windowed(scan: Scan, pixels: np.ndarray) -> np.ndarray:
    """MRI has no absolute units, so each scan is scaled by its own range, less outliers."""
    low, high = np.percentile(pixels, [0.5, 99.5]).tolist()
    if low == high:
        low, high = float(pixels.min()), float(pixels.max())
    if low == high:
        raise InputError(f"The chosen slices of the scan {scan.path} are blank. Export it again.")
    return np.clip((pixels - low) / (high - low), 0, 1)


def _upright(pixels: np.ndarray, one: Slice) -> tuple[np.ndarray, tuple[float, ...]]:
    """Transpose and flip to the radiologist's view. Returns the pixels and their spacing."""
    across, down = np.reshape(one.orientation, (2, 3)) * (1, 1, -1)  # feet are down the page
    spacing = one.spacing
    if np.abs(across).argmax() > np.abs(down).argmax():
        pixels, across, down, spacing = pixels.swapaxes(1, 2), down, across, spacing[::-1]
    backwards = [axis for axis, way in ((1, down), (2, across)) if way[np.abs(way).argmax()] < 0]
    return np.flip(pixels, tuple(backwards)), spacing

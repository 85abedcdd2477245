"""What a DICOM file says about its slices, read without decoding any pixels."""

import re
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from pydicom import Dataset, FileDataset, dcmread
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian

LOCALISER = re.compile(r"locali[sz]er|scout|survey|topogram|(?<![a-z])loc(?![a-z])", re.IGNORECASE)
# How ImageType and ComplexImageComponent name the parts of a complex MR image.
_PARTS = {"P": "phase", "R": "real", "I": "imaginary"} | {
    part.upper(): part for part in ("phase", "real", "imaginary")
}
_GE_PART, _GE_PARTS = (0x0043, 0x102F), {1: "phase", 2: "real", 3: "imaginary"}


@dataclass(frozen=True)
class Slice:
    """One image. Positions and spacings are in millimetres, in the patient's coordinates."""

    file: str
    frame: int
    series: str
    series_number: str
    description: str
    protocol: str
    is_localiser: bool
    part: str  # "magnitude", unless the header says "phase", "real" or "imaginary"
    instance: int
    position: tuple[float, ...]  # empty where the header has none, as is `orientation`
    orientation: tuple[float, ...]  # the directions along a row, then down a column
    shape: tuple[int, int]
    spacing: tuple[float, ...]  # between rows, then between columns
    syntax: UID

    @property
    def name(self) -> str:
        """What the series is called. Its description is optional, and so is its protocol's name."""
        return self.description or self.protocol


def read_slices(file: BinaryIO, name: str, size: int) -> list[Slice]:
    """Return the slices in a file of `size` bytes, or none if it is not a DICOM image."""
    start = file.read(132)
    if start[128:] != b"DICM" and start[:2] not in (b"\x02\x00", b"\x08\x00"):
        if name.lower().endswith((".dcm", ".ima")):
            raise ValueError("it has no DICOM header")
        return []
    file.seek(0)
    header = read_dataset(file, pixels=False)
    left = size - file.tell()
    if "Rows" not in header or "SpectroscopyData" in header:
        if _is_cut_short(header):
            raise ValueError("its header ends early")
        return []
    frames = int(header.get("NumberOfFrames") or 1)
    if left < _least_pixel_bytes(header, frames):
        raise ValueError("its pixels end early")
    return [_slice(header, name, frame) for frame in range(frames)]


def read_dataset(file: BinaryIO, pixels: bool) -> FileDataset:
    """Read a DICOM file, even an old export with no preamble and no stated encoding."""
    data = dcmread(file, stop_before_pixels=not pixels, force=True)
    if "TransferSyntaxUID" not in data.file_meta:
        implicit = data.original_encoding[0]
        syntax = ImplicitVRLittleEndian if implicit else ExplicitVRLittleEndian
        data.file_meta.TransferSyntaxUID = syntax
    return data


def frame_value(data: Dataset, frame: int, group: str, keyword: str) -> Any:
    """Return a frame's own value, else the one that all frames share, else the file's."""
    own = (data.get("PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1]
    for groups in (*own, *(data.get("SharedFunctionalGroupsSequence") or [])):
        for item in groups.get(group) or []:
            if keyword in item:
                return item.get(keyword)
    return data.get(keyword)


def _is_cut_short(header: FileDataset) -> bool:
    """Tell the start of an image from a whole file of another kind, such as a report."""
    if "SOPInstanceUID" in header:
        return "Image Storage" in UID(header.get("SOPClassUID") or "").name
    return header.preamble is not None and "DirectoryRecordSequence" not in header


def _least_pixel_bytes(header: Dataset, frames: int) -> int:
    syntax = header.file_meta.TransferSyntaxUID
    if not syntax.is_transfer_syntax or syntax.is_compressed:
        return 8 * frames
    if syntax.is_deflated:  # inflating the header has read, and so checked, the whole file
        return 0
    return 8 + frames * header.Rows * header.Columns * header.BitsAllocated // 8


def _slice(header: Dataset, name: str, frame: int) -> Slice:
    description = str(header.get("SeriesDescription") or "").strip()
    protocol = str(header.get("ProtocolName") or "").strip()
    kind = f"{description or protocol} {header.get('ImageType', '')}"
    axes = frame_value(header, frame, "PlaneOrientationSequence", "ImageOrientationPatient")
    orientation = _numbers(axes, 6)
    if orientation and np.linalg.norm(np.cross(orientation[:3], orientation[3:])) < 0.5:
        orientation = ()
    spacing = _numbers(frame_value(header, frame, "PixelMeasuresSequence", "PixelSpacing"), 2)
    return Slice(
        file=name,
        frame=frame,
        series=str(header.get("SeriesInstanceUID") or ""),
        series_number=str(header.get("SeriesNumber") or ""),
        description=description,
        protocol=protocol,
        is_localiser=bool(LOCALISER.search(kind)),
        part=_part(header, frame),
        instance=int(header.get("InstanceNumber") or 0),
        position=_position(header, frame, orientation) if orientation else (),
        orientation=orientation,
        shape=(int(header.Rows), int(header.Columns)),
        spacing=spacing if spacing and min(spacing) > 0 else (1.0, 1.0),
        syntax=header.file_meta.TransferSyntaxUID,
    )


def _part(header: Dataset, frame: int) -> str:
    """Return which part of the complex image a frame is. GE says so only in a tag of its own."""
    is_ge = str(header.get("Manufacturer")).startswith("GE") and _GE_PART in header
    if is_ge and isinstance(code := header[_GE_PART].value, int) and code in _GE_PARTS:
        return _GE_PARTS[code]
    component = frame_value(header, frame, "MRImageFrameTypeSequence", "ComplexImageComponent")
    words = [component, *np.atleast_1d(header.get("ImageType"))[2:]]
    return next((_PARTS[word] for word in words if word in _PARTS), "magnitude")


def _position(header: Dataset, frame: int, orientation: tuple[float, ...]) -> tuple[float, ...]:
    place = _numbers(frame_value(header, frame, "PlanePositionSequence", "ImagePositionPatient"), 3)
    if not (place and frame) or "PerFrameFunctionalGroupsSequence" in header:
        return place
    # Older multi-frame files place the first frame only.
    if offsets := header.get("GridFrameOffsetVector"):
        offset = float(offsets[frame]) - float(offsets[0])
    elif step := header.get("SpacingBetweenSlices") or header.get("SliceThickness"):
        offset = frame * float(step)
    else:
        return place
    return tuple(place + offset * np.cross(orientation[:3], orientation[3:]))


def _numbers(value: Any, count: int) -> tuple[float, ...]:
    try:
        numbers = tuple(float(number) for number in value)
    except (TypeError, ValueError):
        return ()
    return numbers if len(numbers) == count and np.isfinite(numbers).all() else ()

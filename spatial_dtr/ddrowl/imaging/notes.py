"""What the reader of a report should know about the scans: counts, and no names or paths."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from spatial_dtr.ddrowl.imaging.scans import Scan


def facts_about(scan: Scan) -> dict[str, Any]:
    description = scan.slices[0].name.casefold()  # free text, so only its hash is kept
    return {
        "available": scan.available,
        "left_out": scan.left_out,
        "plane": scan.plane,
        "description": hashlib.sha256(description.encode(errors="replace")).hexdigest(),
    }


def describe(scans: Sequence[dict[str, Any]], middle: int) -> Iterator[str]:
    """Yield notes for the report, from the `facts_about` each scan."""
    among = f"of {len(scans):,} scans"
    for reason in sorted({reason for scan in scans for reason in scan["left_out"]}):
        counts = [scan["left_out"][reason] for scan in scans if reason in scan["left_out"]]
        yield f"Left out {reason}: {sum(counts):,} in {len(counts):,} {among}."
    if short := [scan["available"] for scan in scans if scan["available"] < middle]:
        yield (
            f"In {len(short):,} {among} there are fewer than {middle} slices (as few as "
            f"{min(short)}), so slices were taken from the whole series."
        )
    if len(planes := Counter(scan["plane"] for scan in scans)) > 1:
        listed = ", ".join(f"{count:,} {plane}" for plane, count in sorted(planes.items()))
        yield f"The scans are in different planes ({listed}), so their features are not comparable."
    if (kinds := len({scan["description"] for scan in scans})) > 1:
        yield (
            f"The scans have {kinds:,} different series descriptions. "
            "Check that they are the same kind of image."
        )

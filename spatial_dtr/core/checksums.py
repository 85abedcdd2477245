"""Checksums that saved files carry, so that a damaged one is never used."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

KEY = "checksum"

_LABEL = b"\nspatial-dtr sha256 "
_TRAILER_BYTES = len(_LABEL) + 64


def of_json(data: Mapping[str, Any]) -> str:
    """The checksum of parsed JSON. Spacing, line ends and the order of keys do not change it."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def trailer(content: bytes | memoryview) -> bytes:
    """The line to write after `content`."""
    return _LABEL + hashlib.sha256(content).hexdigest().encode()


def has_trailer(stored: bytes) -> bool:
    """Whether a file ends in a `trailer`. Raises ValueError if that is not its content's."""
    content, end = memoryview(stored)[:-_TRAILER_BYTES], stored[-_TRAILER_BYTES:]
    if end.startswith(_LABEL) and end != trailer(content):
        raise ValueError("The checksum does not match.")
    return end.startswith(_LABEL)

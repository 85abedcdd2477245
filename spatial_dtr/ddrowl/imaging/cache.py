"""Each scan's features on disk, so that the network sees a scan once."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spatial_dtr.core.caches import cache_folder
from spatial_dtr.core.storage import result_file

VERSION = 2  # raise it with any change to what a scan's features are
CHECKSUM_BYTES = 32


@dataclass(frozen=True)
class CacheEntry:
    """A scan's features, and the facts about it that the notes count."""

    features: np.ndarray
    facts: dict[str, Any]


def folder() -> Path:
    return cache_folder("scans")


def key(*parts: object) -> str:
    return hashlib.sha256(json.dumps([VERSION, *parts], default=str).encode()).hexdigest()


def load(name: str) -> CacheEntry | None:
    """Return the entry with this key, or None if it is absent or damaged."""
    try:
        stored = (folder() / name).read_bytes()
    except OSError:
        return None
    body = stored[CHECKSUM_BYTES:]
    if stored[:CHECKSUM_BYTES] != hashlib.sha256(body).digest():
        return None
    facts, _, features = body.partition(b"\n")
    return CacheEntry(np.frombuffer(features, "<f4"), json.loads(facts))


def save(name: str, entry: CacheEntry) -> bool:
    """Store an entry. Return False if the cache cannot be written, which costs only time."""
    body = json.dumps(entry.facts).encode() + b"\n" + entry.features.astype("<f4").tobytes()
    try:
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        folder().chmod(0o700)
        with result_file(folder() / name) as staged:
            staged.write_bytes(hashlib.sha256(body).digest() + body)
    except OSError:
        return False
    return True

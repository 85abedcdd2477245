"""Hashing arrays alike on every platform."""

import hashlib
import json

import numpy as np


def digest(labels: list[object], arrays: list[np.ndarray]) -> str:
    """A SHA-256 of `labels`, which JSON can hold, and of the arrays' shapes and values."""
    found = hashlib.sha256(json.dumps([*labels, [array.shape for array in arrays]]).encode())
    for array in arrays:
        # Rounding hides the last bits, which vary by platform; adding 0 turns -0 into 0.
        rounded = np.round(array.astype(float), 10) + 0.0
        found.update(np.where(np.isnan(rounded), np.inf, rounded).astype("<f8").tobytes())
    return found.hexdigest()

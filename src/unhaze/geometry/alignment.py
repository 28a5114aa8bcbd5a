"""Quick checks that two small views, 2 x 3 x h x w, lie as a rectified left and right would."""

import numpy as np

_BLOCK, _CLEARLY = 8, 1.15


def row_offset(small: np.ndarray) -> int:
    """How many rows lower the right view is, in the frame's worse half. One row counts as 0."""
    evidence = _evidence_by_row_offset(small)
    is_off = evidence.max(0) > _CLEARLY * evidence[[-1, 0, 1]].max(0)
    offsets = _signed(evidence.argmax(0), len(evidence))
    return int(max(offsets * is_off, key=abs))


def row_agreement(small: np.ndarray) -> float:
    """About 1 for unrelated views, and more the better their rows line up."""
    evidence = _evidence_by_row_offset(small)
    return float(evidence[0].sum() / (evidence.mean(0).sum() + 1e-9))


def looks_swapped(small: np.ndarray) -> bool:
    """True if the ground's disparity is negative, and more so than that of what lies beyond it."""
    height, width = small.shape[2:]
    left, right = np.fft.rfft(np.diff(small[:, 1], axis=2), width)
    bands = np.fft.irfft(_phase(left, right).reshape(8, height // 8, -1).sum(1), width)
    disparity_px = _signed(bands.argmax(1), width)
    # Bands with no clear peak, such as sky, are left out.
    found = disparity_px[bands.max(1) > 5 * bands.std(1)]
    if len(found) < 3:
        return False
    beyond, ground = np.array_split(found, 2)
    return bool(np.median(ground) < -2 and np.median(ground) < np.median(beyond) - 1)


def _evidence_by_row_offset(small: np.ndarray) -> np.ndarray:
    """h x 2: phase correlation, in each half of the frame."""
    height = small.shape[2]
    narrow = small[:, 1].reshape(2, height, 2, -1, _BLOCK) @ np.ones(_BLOCK, np.float32)
    # Without the taper, the frame's own edges would match at no offset.
    taper = np.hanning(height + 1)[:-1, None, None].astype(np.float32)
    edges = np.diff(narrow, axis=1, append=narrow[:, -1:]) * taper
    left, right = np.fft.rfft2(edges, axes=(1, 3))
    # Summing over horizontal frequencies gathers the evidence of every disparity.
    return np.square(np.abs(np.fft.ifft(_phase(right, left), axis=0))).sum(2)


def _phase(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    cross = first * second.conj()
    return cross / (np.abs(cross) + 1e-9)


def _signed(places: np.ndarray, period: int) -> np.ndarray:
    return (places + period // 2) % period - period // 2

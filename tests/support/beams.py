"""A test beam made by hand: tables with a row for each hit, of 96 × 96 pads in 48 layers."""

import numpy as np

LAYERS = np.arange(1, 49)


def muon(rng, efficiency=1.0, multiplicity=1.0, slope=0.05, start=None):
    """I, J and K. A layer that sees it fires the next pad too, with the chance `multiplicity` − 1."""
    start = rng.uniform(20, 76, 2) if start is None else np.array(start, float)
    points = np.rint(start + (LAYERS[:, None] - 1) * slope * rng.choice([-1, 1], 2))
    pads = np.column_stack([points, LAYERS]).astype(int)
    seen = rng.random(48) < efficiency
    pads = np.concatenate([pads[seen], pads[seen & (rng.random(48) < np.subtract(multiplicity, 1))] + [1, 0, 0]])
    return pads[((pads[:, :2] >= 1) & (pads[:, :2] <= 96)).all(axis=1)]


def shower(rng, hits, start, length, width):
    """A track up to the layer `start`, and a blob behind it."""
    layers = (start + rng.gamma(3, length / 3, hits)).astype(int)
    blob = np.column_stack([np.rint(rng.normal(48, width, (hits, 2))).clip(1, 96), layers]).astype(int)
    track = muon(rng, slope=0, start=(48, 48))
    return np.unique(np.concatenate([track[track[:, 2] <= start + 2], blob[layers <= 48]]), axis=0)


def table(events, rng=None, **by_event):
    """Columns. The threshold's code is 1, or else drawn with the shares of real showers."""
    sizes, pads = [len(each) for each in events], np.concatenate(events)
    levels = rng.choice([1, 2, 3], len(pads), p=[0.79, 0.17, 0.04]) if rng else np.ones(len(pads), int)
    columns = {key: np.repeat(values, sizes) for key, values in ({"event": range(len(events))} | by_event).items()}
    return columns | dict(zip("IJK", pads.T, strict=True)) | {"threshold": levels}


def save(path, columns):
    rows = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [list(columns), *rows]), encoding="utf-8")
    return path

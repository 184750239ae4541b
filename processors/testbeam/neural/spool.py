"""Training showers on disk, so that there can be more of them than fit in memory."""

import os
import tempfile
from pathlib import Path

import numpy as np

from pipeline.events.offsets import offsets_of
from processors.testbeam.neural.features import NODE_FEATURES, Clouds

_NODE_BYTES = 2 * NODE_FEATURES


class Spool:
    """Nodes go to a nameless file in half precision, about 8 kB for a shower. Its 0.15 kB of sums stay in memory."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._parts: list[tuple[np.ndarray, np.ndarray]] = []

    def add(self, clouds: Clouds) -> None:
        self._file.write(clouds.nodes.astype(np.float16).tobytes())
        self._parts.append((np.diff(clouds.offsets), clouds.showers))

    def finish(self) -> None:
        self._file.flush()
        self.sizes, self.showers = map(np.concatenate, zip(*self._parts, strict=True))
        self._starts, self._parts = offsets_of(self.sizes) * _NODE_BYTES, []

    def take(self, rows: np.ndarray) -> Clouds:
        spans = zip((self.sizes[rows] * _NODE_BYTES).tolist(), self._starts[rows].tolist(), strict=True)
        content = b"".join(os.pread(self._file.fileno(), *span) for span in spans)
        nodes = np.frombuffer(content, np.float16).reshape(-1, NODE_FEATURES).astype(np.float32)
        return Clouds(offsets_of(self.sizes[rows]), nodes, self.showers[rows])

    def close(self) -> None:
        self._file.close()

"""A picture of one event."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

from pipeline import Accumulator, Batch, Input, InputError, OutputFile, Parameter, Port
from processors.analysis.scene import outline, scene_page
from processors.common.export import check_suffix
from processors.detector.description import CALORIMETERS
from processors.flow.clusters import labels_of, read_members
from processors.tracking import helix
from processors.truth.ancestry import TruthProcessor

Colouring = Literal["threshold", "cluster", "truth"]
_TRACK_POINTS = 400


def track_lines(first: np.ndarray, last: np.ndarray, face: np.ndarray) -> np.ndarray:
    """(tracks, points, 3): from the first hit to the calorimeter's face, or to the last hit if it never gets there."""
    end = np.where((face[:, :3] == first[:, :3]).all(axis=1)[:, None], last, face)
    omega, slope = first[:, helix.OMEGA], first[:, helix.SLOPE]
    turn = (np.sign(omega) * (first[:, helix.PHI] - end[:, helix.PHI]) + 0.01) % (2 * np.pi) - 0.01
    # The rise tells how often a track curls, and is the better measure of all but the flattest.
    is_steep = np.abs(slope) > 0.05
    path = np.where(
        is_steep, (end[:, helix.Z] - first[:, helix.Z]) / np.where(is_steep, slope, 1), turn / np.abs(omega)
    )
    return np.stack([helix.advance(first, share * path)[:, :3] for share in np.linspace(0, 1, _TRACK_POINTS)], axis=1)


class EventDisplay(TruthProcessor, Accumulator):
    """Draws the job's first event from the end and from the side: its hits, its tracks and the detector's outline.

    As .html it is in three dimensions, and turns and zooms.
    Choose the event with --skip. Only the colouring `truth` needs the truth, and only `cluster` the clusters.
    """

    clusters: str = Input("Cluster", "Clusters", "These clusters are drawn.")
    colours: list[Colouring] = Parameter(
        ["cluster"], "Each of these ways to colour the hits gives a row of views.", min_length=1
    )
    file: Path = OutputFile(
        "event.png", "The picture goes into this .png, .pdf, .svg or .html file; --output sets it.", constant="output"
    )
    dpi: int = Parameter(110, "The picture has this many dots per inch.", ge=20, le=600)

    def inputs(self) -> list[Port]:
        unused = [] if "truth" in self.colours else [self.particles, self.hit_links, self.track_links]
        unused += [] if "cluster" in self.colours else [self.clusters]
        return [port for port in super().inputs() if port.name not in unused]

    def init(self) -> None:
        check_suffix(self.file, ".png", ".pdf", ".svg", ".html")

    def collect(self, batch: Batch) -> dict[str, Any]:
        if not len(batch):
            return {}
        hits, entries = self.hits(batch), self.entries(batch)
        rows, tracks = slice(hits.offsets[1]), slice(entries.offsets[1])
        event = {name: getattr(hits, name)[rows].copy() for name in ("position", "energy", "level", "calorimeter")}
        event["tracks"] = track_lines(*(getattr(entries.states, name)[tracks] for name in ("first", "last", "face")))
        if "cluster" in self.colours:
            event["cluster"] = labels_of(read_members(self, batch, self.clusters), len(hits.level))[rows].copy()
        if "truth" in self.colours:
            event["truth"] = self.truth(batch).owner[rows].copy()
        title = f"{Path(batch.origin.name).name}, entry {batch.entries[0]}"
        return {"title": [title]} | {name: [values] for name, values in event.items()}

    def end(self) -> dict[str, Any]:
        from processors.analysis.drawing import draw_event

        if not self.total:
            raise InputError("there is no event to draw")
        event = {name: parts[0] for name, parts in self.total.items()}
        draft = self.job.outputs.draft(self.file)
        if self.file.suffix.lower() == ".html":
            event["threshold"] = np.where(event["level"] > 0, event["level"], len(CALORIMETERS) + event["calorimeter"])
            groups = {"PFO" if name == "cluster" else name: event[name] for name in self.colours}
            lines = {"tracks": list(event["tracks"][:, ::3]), "detector": outline(self.geometry)}
            draft.write_text(scene_page(event["title"], event["position"], groups, lines), encoding="utf-8")
        else:
            draw_event(event, self.colours, self.geometry, draft, self.file.suffix[1:].lower(), self.dpi)
        return {"event": event["title"], "file": str(self.file)}

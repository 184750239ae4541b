"""Which collection holds the tracks."""

from collections.abc import Container

from processors.detector.description import Detector

TRACKS, LINKS = "Tracks", "TrackMCLinks"


def tracks_among(existing: Container[str], wanted: str, detector: Detector) -> str:
    """Where there are no `Tracks`, the experiment's own stand in. Any other name is taken as it is."""
    own = detector.tracker and detector.tracker.tracks
    return own if own and wanted == TRACKS and TRACKS not in existing and own in existing else wanted


def links_of(tracks: str, wanted: str, detector: Detector) -> str:
    """The experiment's tracks come with its own links."""
    tracker = detector.tracker
    return (tracker.track_links or wanted) if tracker and wanted == LINKS and tracks == tracker.tracks else wanted

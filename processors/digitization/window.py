"""Checking that a time window cuts only the late tails of showers.

A tail can hold much of the energy, but it is spread out in time. A shower that misses the window comes in one burst.
"""

from typing import NamedTuple

import numpy as np

from pipeline import EventError, InputError

SLOT, SLOTS = 10.0, 64  # ns; times wrap around after that many slots, and a burst fills two
# A slow neutral hadron, or a few captured neutrons, can come wholly late, but not with this much.
_MIN_ENERGY, _MIN_HITS = 5.0, 50  # GeV and hits that an event loses
_MIN_EVENTS, _NEARLY_ALL = 20, 0.95  # softer events are judged together


class Losses(NamedTuple):
    """By event."""

    total: np.ndarray  # GeV, in and outside the window
    slots: np.ndarray  # GeV outside it, by time
    hits: np.ndarray  # that it removes

    @classmethod
    def none(cls, events: int) -> Losses:
        return cls(np.zeros(events), np.zeros((events, SLOTS)), np.zeros(events))


def check_window(losses: Losses, max_share: float, window: str, is_front: bool) -> None:
    """Only the front calorimeter judges soft events, since one behind it may see nothing but late neutrons."""
    if max_share == 1:
        return
    total, slots, hits = losses
    lost, burst = slots.sum(axis=1), (slots + np.roll(slots, 1, axis=1)).max(axis=1)
    emptied = lost > max(max_share, _NEARLY_ALL) * total
    advice = "Shift the events' times or the window; if the loss is meant, set max_lost_share to 1"
    if (wrong := ((burst > max_share * total) | emptied) & (lost > _MIN_ENERGY) & (hits >= _MIN_HITS)).any():
        event = wrong.argmax()
        raise EventError(event, f"the {window} cuts {lost[event]:.1f} of {total[event]:.1f} GeV. {advice}")
    count = np.count_nonzero(emptied & (hits > 0))
    if is_front and count >= _MIN_EVENTS and lost.sum() > _NEARLY_ALL * total.sum():
        raise InputError(f"the {window} cuts nearly all the energy of {count} events. {advice}")

"""Impulse responses of rooms, and what is measured from them; see docs/rooms.md."""

from .bands import BANDS
from .decay import Measures, measure, schroeder_decay, split_bands
from .directivity import PATTERNS, Directivity
from .rendering import SoundPaths, render
from .response import Response, impulse_response
from .rooms import Air, ReverberationTimes, Room, Shoebox

__all__ = [
    "BANDS",
    "PATTERNS",
    "Air",
    "Directivity",
    "Measures",
    "Response",
    "ReverberationTimes",
    "Room",
    "Shoebox",
    "SoundPaths",
    "impulse_response",
    "measure",
    "render",
    "schroeder_decay",
    "split_bands",
]

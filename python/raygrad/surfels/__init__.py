"""Surfels: flat Gaussian discs."""

from .cloud import SurfelCloud
from .records import SurfelHit, SurfelOptions, SurfelRender

__all__ = ["SurfelCloud", "SurfelHit", "SurfelOptions", "SurfelRender"]

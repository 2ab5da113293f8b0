"""Differentiable rasterizing: from clip coordinates to images, with gradients of coverage."""

from .boundaries import antialias, edge_gradient
from .interpolation import interpolate
from .rasterizing import Fragments, PointFragments, rasterize, rasterize_points
from .silhouettes import soft_silhouette

__all__ = [
    "Fragments",
    "PointFragments",
    "antialias",
    "edge_gradient",
    "interpolate",
    "rasterize",
    "rasterize_points",
    "soft_silhouette",
]

"""Neighbors in point clouds, the distance between two clouds, and clouds as splats."""

from .chamfer import chamfer
from .index import Index
from .neighbors import BallNeighbors, Neighbors, Pairs, ball_pairs, ball_query, farthest_points, knn
from .sizes import Sizes, dimension, radii, sizes, spacing
from .splats import Splats, color_to_harmonic, discs, harmonic_to_color

__all__ = [
    "BallNeighbors",
    "Index",
    "Neighbors",
    "Pairs",
    "Sizes",
    "Splats",
    "ball_pairs",
    "ball_query",
    "chamfer",
    "color_to_harmonic",
    "dimension",
    "discs",
    "farthest_points",
    "harmonic_to_color",
    "knn",
    "radii",
    "sizes",
    "spacing",
]

"""Neighbors in point clouds, and the distance between two clouds."""

from .chamfer import chamfer
from .index import Index
from .neighbors import BallNeighbors, Neighbors, Pairs, ball_pairs, ball_query, farthest_points, knn

__all__ = [
    "BallNeighbors",
    "Index",
    "Neighbors",
    "Pairs",
    "ball_pairs",
    "ball_query",
    "chamfer",
    "farthest_points",
    "knn",
]

"""Neighbors in point clouds."""

from .index import Index
from .neighbors import BallNeighbors, Neighbors, Pairs, ball_pairs, ball_query, farthest_points, knn

__all__ = [
    "BallNeighbors",
    "Index",
    "Neighbors",
    "Pairs",
    "ball_pairs",
    "ball_query",
    "farthest_points",
    "knn",
]

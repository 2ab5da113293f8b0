"""Scenes of meshes, distance grids and surfels."""

__all__: list[str] = []

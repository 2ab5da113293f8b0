"""Signed-distance grids."""

__all__: list[str] = []

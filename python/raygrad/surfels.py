"""Surfels: flat Gaussian discs."""

__all__: list[str] = []

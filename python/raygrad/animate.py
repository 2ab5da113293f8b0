"""Rotations."""

__all__: list[str] = []

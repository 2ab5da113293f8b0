"""The keywords that every query takes, and what carries them out. See docs/streaming.md."""

from .controls import Controls, PartControls, workspace_for

__all__ = ["Controls", "PartControls", "workspace_for"]

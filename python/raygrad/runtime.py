"""Process-wide settings, and what this build can do."""

from typing import Any

from . import _core
from ._boundary import untraced
from ._operation import OPERATIONS


@untraced
def set_num_threads(count: int) -> None:
    """Sets how many threads a call may use. Results never depend on it.

    0 restores the default: `RAYGRAD_NUM_THREADS`, or else what the process's affinity and CPU
    quota allow.
    """
    _core.set_num_threads(count)


@untraced
def get_num_threads() -> int:
    """How many threads a call may use."""
    return int(_core.settings()["threads"])


@untraced
def set_simd_level(name: str) -> None:
    """Selects one of `capabilities()["simd_levels"]`. Results never depend on it."""
    _core.set_simd_level(name)


@untraced
def capabilities() -> dict[str, Any]:
    """Describes this build and its settings, without loading any framework or driver.

    `providers` has "cuda" if that provider is installed; `rg.cuda.capabilities()` says whether it
    works here. It runs all the `operations`.
    """
    return {
        **_core.settings(),
        "precisions": ["float32", "float64"],
        "providers": ["cpu", "cuda"] if _core.cuda_is_installed() else ["cpu"],
        "operations": {
            name: ["forward", "vjp", "jvp"] if operation.differentiable else ["forward"]
            for name, operation in OPERATIONS.items()
        },
    }

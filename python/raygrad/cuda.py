"""CUDA devices. Arrays on one need nothing from here; see docs/cuda.md."""

from typing import Any

from . import _core
from ._places import Place

__all__ = ["capabilities", "set_allow_nondeterministic", "synchronize"]


def capabilities() -> dict[str, Any]:
    """Loads the provider and the driver, and describes what they find. It does not raise.

    `available` says whether some device can be used, and `reason` why not, or else is None.
    `installed` says whether the provider is there at all. Each of `devices` has a `name`,
    `compute_capability`, `multiprocessors`, `memory_bytes`, `driver_version` and
    `runtime_version`, or only the `reason` why it cannot be used.
    """
    devices: list[dict[str, Any]] = []
    try:
        devices = [_describe(number + 1) for number in range(_core.cuda_device_count())]
        reason = None if any("name" in device for device in devices) else devices[0]["reason"]
    except RuntimeError as error:
        reason = str(error)
    installed = _core.cuda_is_installed()
    return {"available": not reason, "reason": reason, "installed": installed, "devices": devices}


def _describe(device: int) -> dict[str, Any]:
    try:
        return _core.cuda_describe(device)
    except (RuntimeError, MemoryError) as error:
        return {"reason": str(error)}


def synchronize() -> None:
    """Waits for every device that raygrad has used.

    Raises ValueError if a call on one has met a bad value, such as an index out of range, that
    has not been reported yet.
    """
    for device in {place.device for place in list(Place.known.values())}:
        _core.device_wait(device)
    _core.raise_deferred_error()


def set_allow_nondeterministic(allow: bool) -> None:
    """Lets sums on devices use float atomics, for all threads. It is off at first.

    Gradients and losses then vary in their last bits from run to run. Ids never do.
    """
    _core.set_allow_nondeterministic(bool(allow))

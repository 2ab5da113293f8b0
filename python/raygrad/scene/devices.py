"""The devices that a user has chosen for a scene."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple


def device_number(device: Any) -> int:
    """From CUDA's number, "cpu", "cuda:n", a torch.device or a cupy.cuda.Device."""
    ordinal = getattr(device, "id", device)
    if hasattr(ordinal, "__index__") and not isinstance(ordinal, bool):
        device = f"cuda:{operator.index(ordinal)}"
    match = re.fullmatch(r"cpu|cuda(?::(\d{1,4}))?", str(device))
    if not match:
        raise ValueError(f"a device must be a number, 'cuda:n' or 'cpu', not {device!r}")
    return 0 if match[0] == "cpu" else int(match[1] or 0) + 1


class Devices(NamedTuple):
    numbers: tuple[int, ...]
    weights: tuple[float, ...]
    least_rows: int

    @classmethod
    def chosen(
        cls,
        device: Any,
        devices: Iterable[Any] | None,
        weights: Sequence[float] | None,
        least_rows: int,
    ) -> Devices | None:
        if device is not None and devices is not None:
            raise ValueError("give either device or devices")
        if devices is None and weights is not None:
            raise ValueError("device_weights needs devices")
        if devices is None:
            return None if device is None else cls((device_number(device),), (1.0,), 0)
        if isinstance(devices, str) or not isinstance(devices, Iterable):
            raise TypeError(f"devices must be a list, not {type(devices).__name__}")
        numbers = tuple(map(device_number, devices))
        if not numbers or not all(numbers):
            raise ValueError("devices must list one or more CUDA devices")
        shares = (1.0,) * len(numbers) if weights is None else tuple(map(float, weights))
        if len(shares) != len(numbers) or min(shares) < 0 or not 0 < sum(shares) < math.inf:
            raise ValueError(
                f"device_weights must be {len(numbers)} finite numbers, none negative and not all 0"
            )
        if operator.index(least_rows) < 0:
            raise ValueError(f"min_rows_per_device must not be negative, not {least_rows}")
        return cls(numbers, shares, least_rows)

"""The points of a flame."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._arrays import Array, NumpyArray
from .._boundary import traceable, untraced
from .._operation import OPERATIONS
from .._places import Place
from .._record import Record
from ..scene.devices import device_number
from .cloud import Cloud
from .documents import Document
from .fields import whole
from .systems import System, system

_POINTS = OPERATIONS["flame_points"]
MOST_STEPS, MOST_CHAINS = 2**30, 2**22
_RESETS = ("entropy", "dead end", "invalid point", "origin")
_MOST_ROUNDS, _TRIAL_POINTS, _WORTH_A_TRIAL = 12, 32768, 2**24
_FAR, _FAR_IN_PLANE = 1e10, 1e4  # flam3's rules end an orbit at 1e10


@dataclass(eq=False, slots=True)
class Samples(Record):
    """Chain after chain. One that gives up leaves zeros, with an iterator of -1."""

    positions: Array  #: [N, 3]
    colors: Array  #: [N, 4] sRGB, and the opacity
    shades: Array  #: [N] the place in the palette
    iterators: Array  #: [N] the one that made the point
    #: [chains, 6] points, steps, and resets by entropy, dead ends, invalid points and the origin
    tallies: Array

    _continuous = ("positions", "colors", "shades")


@dataclass(frozen=True, slots=True)
class Statistics:
    """How the game went, after each chain had reached equilibrium."""

    points: int
    steps: int
    chains: int
    resets: dict[str, int]  #: by cause
    handed_on: int = 0  #: points that chains gave up on, and that the others made

    @classmethod
    def of(cls, tallies: NumpyArray) -> Statistics:
        """Adds up the `tallies` of `Samples`, which have a row for each chain."""
        points, steps, *resets = tallies.sum(0, np.int64).tolist()
        return cls(points, steps, len(tallies), dict(zip(_RESETS, resets, strict=True)))


def arrays_of(s: System) -> tuple[Array, ...]:
    return tuple(getattr(s, name) for name in s._children)


def rules_of(s: System, chains: int, seed: int) -> tuple[float, ...]:
    return (chains, seed, *(getattr(s, name) for name in s._settings))


def placed(s: System, device: Any) -> System:
    """One array on the device takes the whole call there, and its results come back."""
    number = 0 if device is None else device_number(device)
    return replace(s, constants=Place.of(number).take(s.constants)) if number else s


def _chain_count(count: int, chains: int | None) -> int:
    """Each chain costs its burn-in, and equal slices leave a bias of about chains / count."""
    if chains is not None:
        return whole(chains, "chains", 1, MOST_CHAINS)
    return min(max(1 << (count.bit_length() // 2), 16), 16384)


def _play(
    s: System,
    count: int,
    chains: int,
    seed: int,
    wanted: int,
    offsets: NumpyArray | None = None,
    progress: bool = False,
) -> Samples:
    longest = -(-count // chains) if offsets is None else int(np.diff(offsets).max())
    patience = min(max(20_000, 20 * s.warmup), MOST_STEPS)
    options = (
        *rules_of(s, chains, seed),
        count,
        patience,
        min(patience + 2000 * longest, MOST_STEPS),
    )
    controls: Any = {"progress": True} if progress else None
    return Samples(*_POINTS((*arrays_of(s), offsets), wanted, options, None, None, controls))


@traceable
def sample(system: System, count: int, *, seed: int = 0, chains: int | None = None) -> Samples:
    """Plays a compiled flame with the arrays of any framework, and waits for no result.

    Differentiable in the system's `maps`, `color_index` and `palette`, with the random choices held
    fixed. The same arguments give the points of `points`, unless a chain gives up.
    """
    count = whole(count, "count", 0, 2**31 - 1)
    return _play(system, count, _chain_count(count, chains), seed, 0)


def _refuse_if_hopeless(s: System) -> None:
    """What can be seen without playing."""
    allowed = np.broadcast_to(s.moves > 0, (len(s.start),) * 2)
    reached = front = s.start > 0
    while front.any():
        front = allowed[front].any(0) & ~reached
        reached = reached | front
    if not s.opacity[reached].any():
        raise ValueError("the flame plots nothing: no iterator that it can reach has any opacity")
    if (1 - s.entropy) ** max(s.warmup - 1, 0) < 1e-9:
        raise ValueError(f"the flame plots nothing: {_too_short(s, 1 / s.entropy, 'entropy')}")


def _too_short(s: System, length: float, cause: str) -> str:
    return f"warmup is {s.warmup}, but orbits last {length:.3g} steps (reset by {cause})"


def _why_nothing_plots(s: System, statistics: Statistics) -> str:
    cause, resets = max(statistics.resets.items(), key=lambda pair: pair[1])
    if not resets:
        return "chains are trapped among invisible iterators; give it some entropy"
    if cause == "invalid point":
        return "every orbit diverges, or is discarded by a transform"
    if cause == "origin":
        return "every orbit ends at the origin"
    length = statistics.steps / sum(statistics.resets.values())
    if s.warmup > length:
        return _too_short(s, length, cause)
    return "its visible iterators are almost never chosen, or their points are lost"


def _refuse_if_diverging(s: System, positions: NumpyArray, statistics: Statistics) -> None:
    if len(positions) < 64:
        return
    # Diverging chains run in step, so even strides could see them all at their start.
    rows = np.arange(1024) * (5**0.5 - 1) / 2 % 1 * len(positions)
    far = _FAR_IN_PLANE if s.planar and statistics.resets["invalid point"] else _FAR
    if (abs(positions[rows.astype(np.intp)]) > far).any(1).mean() > 0.5:
        raise ValueError(
            f"the flame diverges: most of its points lie beyond {far:g}; its iterators must "
            f"contract on average{'' if s.planar else ', or its entropy be higher'}"
        )


def exact_samples(
    s: System, count: int, chains: int, seed: int, device: Any = None, progress: bool = False
) -> tuple[Samples, Statistics]:
    """Chains that give up hand the rest of their slices to the others, and all play again."""
    _refuse_if_hopeless(s)
    if count > _WORTH_A_TRIAL:
        pilot(s, seed)
    quotas = count // chains + (np.arange(chains) < count % chains)
    going, handed_on, offsets = np.ones(chains, bool), 0, None
    wanted, on_device = _POINTS.mask("positions", "colors", "tallies"), placed(s, device)
    for _ in range(_MOST_ROUNDS):
        samples = _play(on_device, count, chains, seed, wanted, offsets, progress)
        statistics, made = Statistics.of(samples.tallies), samples.tallies[:, 0]
        if not (short := count - statistics.points):
            _refuse_if_diverging(s, samples.positions, statistics)
            return samples, replace(statistics, handed_on=handed_on)
        del samples
        going &= made == quotas
        if not (others := int(going.sum())):
            break
        quotas, handed_on = made.astype(np.int64), min(handed_on + short, count)
        quotas[going] += short // others + (np.arange(others) < short % others)
        offsets = np.concatenate([[0], np.cumsum(quotas)]).astype(np.int32)
    found = f"only {statistics.points} of {count} points" if statistics.points else "nothing"
    raise ValueError(f"the flame plots {found}: {_why_nothing_plots(s, statistics)}")


@untraced
def points(
    flame: Document,
    count: int = 1_000_000,
    *,
    seed: int = 0,
    radius_scale: float = 1.0,
    chains: int | None = None,
    device: Any = None,
    progress: bool = False,
) -> Cloud:
    """Exactly `count` points of the flame as it now is, with their colors.

    The bytes depend on the flame, `count`, `seed` and `chains`, and not on threads or `device`,
    which may be "cuda". By default there are about `sqrt(count)` chains. A flame that
    plots nothing, or diverges, is a ValueError that gives the likely cause.
    """
    count, s = whole(count, "count", 0, 2**31 - 1), system(flame, differentiable=False)
    samples, statistics = exact_samples(
        s, count, _chain_count(count, chains), seed, device, progress
    )
    if statistics.handed_on:
        warnings.warn(
            f"some chains stopped plotting, and the others made {statistics.handed_on} of their "
            "points; entropy would free chains that are trapped among invisible iterators",
            stacklevel=3,
        )
    return Cloud(samples.positions, samples.colors, statistics, radius_scale)


def pilot(s: System, seed: int) -> NumpyArray:
    """Some positions, from a run that fails as `points` would unless anything plots."""
    _refuse_if_hopeless(s)
    samples = _play(s, _TRIAL_POINTS, 64, seed, _POINTS.mask("positions", "tallies"))
    statistics = Statistics.of(samples.tallies)
    if not statistics.points:
        raise ValueError(f"the flame plots nothing: {_why_nothing_plots(s, statistics)}")
    positions: NumpyArray = samples.positions
    if statistics.points < _TRIAL_POINTS:
        positions = positions[(np.arange(_TRIAL_POINTS // 64) < samples.tallies[:, :1]).ravel()]
    _refuse_if_diverging(s, positions, statistics)
    return positions

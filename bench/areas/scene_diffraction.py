"""Diffraction in a city, against tracing the same rays, and against the same steps in NumPy."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import workloads
from timing import Result, best_time

import raygrad as rg

FREQUENCY = 3.5e9
CONCRETE = rg.wave.Materials.itu("concrete", FREQUENCY)
BY_HAND = "NumPy, wedge_field and visible"


def _unit(vectors: np.ndarray) -> Any:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


class ByHand:
    """Lanes like the library's, from its scene-free field and its plain visibility."""

    def __init__(self, scene: rg.Scene, states: rg.DfrStates, grid: rg.wave.Grid) -> None:
        self.scene, self.states, self.grid = scene, states, grid
        self.source = states.sources.position

    def wedges(self, state: np.ndarray) -> rg.wave.Wedge:
        table, edge = self.states.wedges, self.states.edge[state, 0]
        return rg.wave.Wedge(table.start[edge], table.end[edge], table.n0[edge], table.n1[edge])

    def samples(self, count: int, strategy: str) -> tuple[np.ndarray, np.ndarray]:
        state = np.arange(count) * len(self.states.edge) // count
        u, v = np.random.default_rng(0).random((2, count, 1), np.float32)
        low, high = np.float32(self.grid.bounds).T  # type: ignore[arg-type, misc]
        if strategy == "direct":
            return state, np.insert(
                low + np.hstack([u, v]) * (high - low), 2, self.grid.position, 1
            )
        w = self.wedges(state)
        axis, point = _unit(w.end - w.start), w.start + u * (w.end - w.start)
        along = np.sum(_unit(point - self.source) * axis, 1, keepdims=True)
        angle = v * (np.pi + np.arccos(np.sum(w.n0 * w.n1, 1, keepdims=True).clip(-1, 1)))
        across = np.cos(angle) * np.cross(w.n0, axis) + np.sin(angle) * w.n0
        way = along * axis + np.sqrt(np.maximum(1 - along**2, 0)) * across
        with np.errstate(all="ignore"):
            reach = (self.grid.position - point[:, 2:]) / way[:, 2:]
            target = point + reach * way
        lands = (reach[:, 0] > 0) & ((target[:, :2] > low) & (target[:, :2] < high)).all(axis=1)
        return state[lands], target[lands]

    def paths(self, state: np.ndarray, target: np.ndarray) -> tuple[Any, Callable[[], object]]:
        """The gains of the paths that are free, and a function that traces their legs again."""
        found = rg.wave.wedge_field(self.source, target, self.wedges(state), FREQUENCY, CONCRETE)
        point, target = found.points[found.valid, 0], target[found.valid]
        seen = self.scene.visible(point, target)
        rest = point[seen]
        gains = found.path_gain[found.valid][seen][self.scene.visible(rest, self.source)]
        return gains, lambda: (
            self.scene.visible(point, target),
            self.scene.visible(rest, self.source),
        )


def _agree(ours: float, theirs: float, share: float) -> None:
    if abs(ours - theirs) > share * theirs + 4 * theirs**0.5:
        raise SystemExit(f"{ours} paths were found, but {theirs} by hand")


def _backward(method: Callable[..., Any], field: str, *arguments: Any, **options: Any) -> float:
    wrt = ("position", "start", "end", "n0", "n1", "eps_r", "sigma")
    _, pullback = rg.vjp(method, *arguments, wrt=wrt, **options)
    return best_time(lambda: pullback(**{field: 1.0}), 0.2, 3)


def _maps(name: str, hand: ByHand, walls: tuple[Any, ...], count: int) -> Iterator[Result]:
    arguments = hand.states, hand.grid, *walls
    for strategy in ("direct", "keller"):
        samples: dict[str, Any] = {f"{strategy}_samples": count}
        call = partial(hand.scene.accum_dfr_direct, *arguments, **samples)

        def by_hand(strategy: str = strategy) -> tuple[Any, Callable[[], object]]:
            return hand.paths(*hand.samples(count, strategy))

        gains, trace = by_hand()
        _agree(call().count.sum(), len(gains), 0.05)
        title, ours = f"{name}: map of {count:,} {strategy} samples", best_time(call, 0.2)
        large = count > 1 << 16
        yield Result(title, ours, best_time(trace, 0.2), "its rays", 1 / 1.5 if large else None)
        yield Result(title, ours, best_time(by_hand, 0.2, 1), BY_HAND)
        backward = _backward(hand.scene.accum_dfr_direct, "power", *arguments, **samples)
        yield Result(f"{title}, backward", backward, ours, "forward", 1 / 3 if large else None)


def _export(name: str, hand: ByHand, walls: tuple[Any, ...], lanes: int) -> Iterator[Result]:
    states = len(hand.states.edge)
    side = max(round((lanes / states) ** 0.5), 1)
    grid = replace(hand.grid, resolution=(side, side))
    receivers = grid.centers().reshape(-1, 3).astype(np.float32)

    def by_hand() -> Any:
        return hand.paths(np.tile(np.arange(states), side**2), receivers.repeat(states, axis=0))

    arguments, (gains, trace) = (hand.states, receivers, *walls), by_hand()
    count = int(hand.scene.trace_dfr_paths(*arguments).count)
    _agree(count, len(gains), 0.01)
    ours = best_time(partial(hand.scene.trace_dfr_paths, *arguments, capacity=count), 0.2)
    title = f"{name}: paths of {states * side**2:,} lanes"
    yield Result(title, ours, best_time(by_hand, 0.2, 1), BY_HAND)
    backward = _backward(hand.scene.trace_dfr_paths, "field", *arguments, capacity=count)
    yield Result(f"{title}, backward", backward, ours, "forward")
    coherent = partial(hand.scene.accum_dfr_coherent_direct, hand.states, grid, *walls)
    title = f"{name}: coherent map of {states * side**2:,} lanes"
    yield Result(title, best_time(coherent, 0.2), best_time(trace, 0.2), "its rays")


def run() -> Iterator[Result]:
    for name, source, reach in (
        ("munich", (8.5, 21, 27), 400),
        ("simple_street_canyon", (-33, 0, 32), 90),
    ):
        mesh = workloads.city(name)
        scene, name = rg.Scene(mesh), name.rpartition("_")[2].title()
        walls = FREQUENCY, CONCRETE
        edges = best_time(partial(rg.mesh.build_edge_topology, mesh.faces), 0.2)
        yield Result(f"{name}: wedges", best_time(scene.wedges, 0.2), edges, "its edge topology")
        states = scene.dfr_states(np.float32(source), probes=16)  # type: ignore[arg-type]
        hand = ByHand(scene, states, rg.wave.Grid(1.5, ((-reach, reach),) * 2, (200, 200)))
        for count in (1 << 10, 1 << 20):
            yield from _maps(name, hand, walls, count)
            yield from _export(name, hand, walls, count)

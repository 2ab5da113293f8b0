"""Room impulse responses against pyroomacoustics. Both sides make their room in each call."""

import importlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from timing import Result, best_time

import raygrad as rg

RATE, HEIGHT, SIZE = 16000, 3.0, (6.0, 4.0, 3.0)
CORNERS = np.array([[0, 0], [7, 0], [7, 3], [3.5, 3], [3.5, 6], [0, 6]], float)
SOURCE = np.array([1.3, 1.9, 1.6], "f4")
OCTAVES = [0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4]
SCATTERING, RADIUS = 0.2, 0.5


class Job(NamedTuple):
    is_box: bool
    order: int
    microphones: int
    has_bands: bool = False
    rays: int = 0

    @property
    def title(self) -> str:
        room = f"{'shoebox' if self.is_box else 'L-shape'}, order {self.order}"
        return (
            f"{room}, {self.microphones} mics"
            + ", bands" * self.has_bands
            + (f", {self.rays:,} rays" if self.rays else "")
        )


def _l_shape() -> rg.Mesh:
    vertices = np.float32([[*corner, z] for z in (0, HEIGHT) for corner in CORNERS])
    caps = [[3 + up, (4 + k) % 6 + up, (5 + k) % 6 + up] for k in range(4) for up in (0, 6)]
    sides = [(k, (k + 1) % 6) for k in range(6)]
    return rg.Mesh(
        vertices, caps + [f for a, b in sides for f in ([a, b, b + 6], [a, b + 6, a + 6])]
    )


def _theirs(pra: Any, job: Job, microphones: Any) -> Any:
    bands = {"coeffs": OCTAVES, "center_freqs": list(rg.acoustics.BANDS)}
    material = pra.Material(bands if job.has_bands else 0.2, SCATTERING if job.rays else None)
    settings = {"fs": RATE, "materials": material, "max_order": job.order}
    if job.is_box:
        room = pra.ShoeBox(SIZE, **settings)
    else:
        room = pra.Room.from_corners(CORNERS.T, **settings)
        room.extrude(HEIGHT, materials=material)
    if job.rays:
        room.set_ray_tracing(n_rays=job.rays, receiver_radius=RADIUS)
    room.add_source(SOURCE)
    room.add_microphone_array(microphones.T)
    room.compute_rir()
    return room


def _compare(pra: Any, job: Job, backward: bool) -> Iterator[Result]:
    random, mesh = np.random.default_rng(0), _l_shape()
    microphones = random.uniform((0.6, 0.6, 0.6), (5.4, 2.4, 2.4), (job.microphones, 3)).astype(
        "f4"
    )
    peer = _theirs(pra, job, microphones)
    duration = max(len(rir[0]) for rir in peer.rir) / RATE

    def ours(absorption: Any, places: Any) -> Any:
        walls = (absorption, SCATTERING if job.rays else None)
        room = rg.acoustics.Shoebox(SIZE, *walls) if job.is_box else rg.acoustics.Room(mesh, *walls)
        settings: dict[str, Any] = {"max_order": job.order, "rays": job.rays, "radius": RADIUS}
        return rg.acoustics.impulse_response(
            room, SOURCE, places, RATE, duration=duration, **settings
        )

    inputs = (np.float32(OCTAVES if job.has_bands else [0.2]), microphones)
    response = ours(*inputs)
    found = len(response.paths.delay) / np.sum(peer.visibility[0])
    assert 0.99 < found < 1.01, (job.title, found)
    if not job.has_bands:
        t30 = rg.acoustics.measure(peer.rir[0][0], RATE).t30
        assert abs(response.measure().t30[0, 0] / t30 - 1) < 0.2, job.title
    forward = best_time(lambda: ours(*inputs), 0.3)
    theirs = best_time(lambda: _theirs(pra, job, microphones), 0.3, least=1)
    yield Result(job.title, forward, theirs, "pyroomacoustics", 2 if job.is_box else 10)
    if backward:
        rir, pullback = rg.vjp(lambda absorption, places: ours(absorption, places).rir, *inputs)
        pulled = best_time(lambda: pullback(rir), 0.3)
        yield Result(f"{job.title}, backward", pulled, forward, "forward", 1 / 3)


def run() -> Iterator[Result]:
    pra = importlib.import_module("pyroomacoustics")
    pra.constants.set("num_threads", rg.get_num_threads())
    for job, backward in (
        (Job(True, 3, 1), False),
        (Job(True, 17, 1), True),
        (Job(True, 17, 64), False),
        (Job(True, 17, 16, True), True),
        (Job(True, 60, 2), True),
        (Job(True, 3, 1, False, 10_000), True),
        (Job(True, 3, 16, True, 10_000), False),
        (Job(False, 3, 1), False),
        (Job(False, 3, 64), False),
        (Job(False, 6, 1), False),
        (Job(False, 6, 16, True), True),
        (Job(False, 8, 2), False),
        (Job(False, 3, 1, False, 10_000), False),
        (Job(False, 3, 16, True, 10_000), True),
    ):
        yield from _compare(pra, job, backward)

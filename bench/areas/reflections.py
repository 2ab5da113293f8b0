"""Reflection chains against Mitsuba and our own intersect, and fields against tracing alone."""

from collections.abc import Callable, Iterator
from typing import Any

import casters
import numpy as np
import workloads
from timing import Result, best_time

import raygrad as rg

BOUNCES, FREQUENCY = 4, 3.5e9


def _walls() -> rg.wave.Materials:
    found = rg.wave.itu_properties(["concrete", "glass", "brick"], np.float32(FREQUENCY))
    return rg.wave.Materials(found.eps_r, found.sigma, thickness=np.float32([0.2, 0.01, 0.1]))


def _mitsuba_loop(mesh: rg.Mesh, ray: rg.Ray) -> Callable[[], list[Any]]:
    """One kernel for all bounces, with the same fields as ours, though not interleaved."""
    peer = casters.Mitsuba([mesh], ray)
    dr, mi = peer.dr, peer.mi

    def loop() -> list[Any]:
        leg, image, alive, fields = peer.ray, peer.ray.o, mi.Bool(True), []
        for _ in range(BOUNCES):
            hit = peer.scene.ray_intersect(leg, mi.RayFlags.Minimal, False, alive)
            alive &= hit.is_valid()
            normal = dr.mulsign(hit.n, -dr.dot(hit.n, leg.d))
            image = image - 2 * dr.dot(image - hit.p, normal) * normal
            fields += [hit.t, hit.prim_index, hit.p, normal, image, alive]
            leg = hit.spawn_ray(leg.d - 2 * dr.dot(leg.d, normal) * normal)
        dr.eval(fields)
        dr.sync_thread()
        return fields

    return loop


def _backward(pullback: Callable[..., Any], **gradients: Any) -> float:
    return best_time(lambda: pullback(**gradients))


def _chains(name: str, mesh: rg.Mesh, count: int, targets: bool) -> Iterator[Result]:
    scene, ray = rg.Scene(mesh), workloads.random_rays(mesh, count)
    title = f"{name}, {count:,}: chains of {BOUNCES}"
    chain, pullback = rg.vjp(scene.trace_reflections, ray, BOUNCES)
    loop = _mitsuba_loop(mesh, ray)
    if np.mean(~np.isclose(loop()[6].numpy(), chain.t[:, 1], 0.01, 0.01)) > 0.02:
        raise SystemExit("the second legs differ from Mitsuba's")
    ours = best_time(lambda: scene.trace_reflections(ray, BOUNCES))
    separate = best_time(lambda: [scene.intersect(ray) for _ in range(BOUNCES)])
    yield Result(title, ours, separate, "our intersect, 4 times", 1 / 1.2 if targets else None)
    yield Result(title, ours, best_time(loop), "Mitsuba", 3 if targets else None)
    backward = _backward(pullback, t=np.ones_like(chain.t), hit_point=chain.hit_point)
    yield Result(f"{title}, backward", backward, ours, "forward", 1 / 3)
    one = rg.Ray(ray.origins[0], ray.directions)
    merged = best_time(lambda: scene.trace_reflections(one, BOUNCES, deduplicate=True))
    yield Result(f"{title}, deduplicated", merged, ours, "not deduplicated")


def _maps(name: str, mesh: rg.Mesh, source: Any, height: float, count: int) -> Iterator[Result]:
    scene, walls, source = rg.Scene(mesh), _walls(), np.float32(source)
    ids = np.arange(len(mesh.faces), dtype=np.int32) // 2 % 3
    bounds = np.transpose([mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)])[:2]
    grid = rg.wave.Grid(height, bounds.tolist(), (128, 128))
    ray = rg.Ray(source, workloads.random_rays(mesh, count).directions)
    arguments = (source, grid, FREQUENCY, walls, ids)
    options: dict[str, Any] = {"max_bounces": BOUNCES, "directions": ray.directions}
    title = f"{name}, {count:,}: map"
    ours = best_time(lambda: scene.accumulate_reflections(*arguments, **options))
    traced = best_time(
        lambda: scene.trace_reflections(ray, BOUNCES, export="minimal", trailing=True)
    )
    yield Result(title, ours, traced, "tracing the same rays", 1 / 1.5)
    for wrt in (["source"], ["eps_r", "sigma"], ["source", "eps_r", "sigma", "vertices"]):
        found, pullback = rg.vjp(scene.accumulate_reflections, *arguments, **options, wrt=wrt)
        backward = _backward(pullback, power=np.ones_like(found.power))
        yield Result(f"{title}, by {', '.join(wrt)}", backward, ours, "forward", 1 / 3)


def _exact_paths(name: str, mesh: rg.Mesh, count: int) -> Iterator[Result]:
    scene, walls, ray = rg.Scene(mesh), _walls(), workloads.random_rays(mesh, count)
    chain = scene.trace_reflections(ray, BOUNCES, trailing=True)
    reach = np.minimum(chain.trailing_t / 2, 1)[:, None]
    ends = (ray.origins, chain.trailing_origin + reach * chain.trailing_dir)
    arguments = (*ends, FREQUENCY, walls, chain.global_prim_id)
    paths, pullback = rg.vjp(
        scene.trace_refl_epc_field, *arguments, wrt=["source", "eps_r", "sigma", "vertices"]
    )
    if paths.valid.mean() < 0.98:
        raise SystemExit("paths that rays have taken were not found again")
    title = f"{name}, {count:,}: exact fields"
    ours = best_time(lambda: scene.trace_refl_epc_field(*arguments))
    traced = best_time(lambda: scene.trace_reflections(ray, BOUNCES, trailing=True))
    yield Result(title, ours, traced, "tracing the same rays")
    yield Result(
        f"{title}, backward", _backward(pullback, field=paths.field), ours, "forward", 1 / 3
    )


def _slabs(count: int) -> Iterator[Result]:
    import drjit as dr
    import mitsuba as mi
    from sionna.rt import utils

    cosines, walls = np.linspace(0.01, 1, count, dtype=np.float32), _walls()
    medium = (walls.eps_r[0], walls.sigma[0], None, walls.thickness[0])
    eps_r, sigma, thickness = (dr.opaque(mi.Float, float(medium[k])) for k in (0, 1, 3))
    their_cosines, wavelength = mi.Float(cosines), mi.Float(299792458 / FREQUENCY)

    def sionna() -> Any:
        eta = utils.complex_relative_permittivity(eps_r, sigma, mi.Float(2 * np.pi * FREQUENCY))
        terms = utils.itu_coefficients_single_layer_slab(their_cosines, eta, thickness, wavelength)
        dr.eval(terms)
        dr.sync_thread()
        return terms

    slab, pullback = rg.vjp(
        rg.wave.layer_stack, cosines, FREQUENCY, walls, wrt=["cos_theta", "eps_r"]
    )
    theirs = [z.real.numpy() + 1j * z.imag.numpy() for z in sionna()]
    if not np.allclose([slab.r_te, slab.r_tm, slab.t_te, slab.t_tm], theirs, atol=1e-5):
        raise SystemExit("the slab's terms differ from Sionna RT's")
    ours = best_time(lambda: rg.wave.layer_stack(cosines, FREQUENCY, walls))
    yield Result(f"{count:,} slabs", ours, best_time(sionna), "Sionna RT")
    backward = _backward(pullback, r_te=slab.r_te, t_tm=slab.t_tm)
    yield Result(f"{count:,} slabs, backward", backward, ours, "forward", 1 / 3)


def _transmission(count: int) -> Iterator[Result]:
    random, walls = np.random.default_rng(0), _walls()
    ends = random.uniform(-20, 20, (2, count, 3)).astype(np.float32)
    normals = random.normal(size=(count, 3, 3)).astype(np.float32)
    arguments = (*ends, normals, FREQUENCY, walls, random.integers(0, 3, (count, 3), np.int32))
    found, pullback = rg.vjp(
        rg.wave.transmission_sequence, *arguments, wrt=["source", "eps_r", "sigma"]
    )
    ours = best_time(lambda: rg.wave.transmission_sequence(*arguments))
    backward = _backward(pullback, path_gain=found.path_gain)
    yield Result(f"{count:,} paths through 3 walls, backward", backward, ours, "forward", 1 / 3)


def run() -> Iterator[Result]:
    empty, city = rg.shapes.box((6.0, 4.0, 3.0)), workloads.city("munich")
    hall = workloads.joined(workloads.bunny(), empty)
    yield from _chains("Room with a scan", hall, 16, False)
    for name, mesh in (("Empty room", empty), ("Room with a scan", hall), ("City", city)):
        yield from _chains(name, mesh, 1 << 18, mesh is not city)
        place = ((8.5, 21, 27), 1.5) if mesh is city else ((2, 1.2, 1), -0.5)
        yield from _maps(name, mesh, *place, 1 << 18)
        yield from _exact_paths(name, mesh, 1 << 18)
    for count in (16, 1 << 18):
        yield from _slabs(count)
    yield from _transmission(1 << 18)

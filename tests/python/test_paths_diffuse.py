"""Diffuse paths, against quadrature, images and the balance of power."""

import numpy as np
import pytest
from numpy import pi
from numpy.testing import assert_allclose, assert_array_equal
from path_scenes import CONCRETE, METAL, SLAB, C, F, sheet, shoebox

import raygrad as rg

LAMBERT, FRIIS = [[1.0, 0, 1, 0, 0]], (C / F / (4 * pi)) ** 2
FLOOR = sheet([-30, -20, 0], [70, 0, 0], [0, 45, 0])


def trace(scene, tx, rx, walls=METAL, material_id=None, **options):
    options = {"diffuse": LAMBERT, "max_depth": 1, "exhaustive": True} | options
    return scene.trace_paths(tx, rx, F, walls, material_id, **options)


def powers(paths, *steps):
    """Summed over the paths with these interactions, by pair of polarizations."""
    chosen = (paths.interactions == steps).all(axis=1)
    return np.sum(abs(paths.transfer[chosen]) ** 2, axis=0)


@pytest.mark.parametrize("crossed", [0, 0.2])
def test_the_lambertian_patch(crossed):
    scene, ends = rg.Scene(sheet([-1, -0.5, 0], [2, 0, 0], [0, 2, 0])), [[-1, 0, 1], [1, 0, 1]]
    ids, patch = np.int32([[2], [0], [-1]])[:, None], [[0.25, 0.25, 0, 0.5]]  # 1 m^2 at the origin
    path = rg.PathIds([0], [0], *ids, patch, True, None)
    rough = [[1, crossed, 1, 0, 0]]
    found = scene.evaluate_paths(path, *np.multiply(ends, 50**0.5), F, METAL, diffuse=rough)
    shares = np.array([[1 - crossed, crossed], [crossed, 1 - crossed]])
    assert_allclose(powers(found, 2), 10 ** (-91.3109 / 10) * shares, rtol=3e-5, atol=1e-25)


def unit(v):
    return v / np.linalg.norm(v, axis=-1, keepdims=True)


def lobe_of(arriving, leaving, share, forward, backward):
    def height(ways):
        along = [np.sum(axis[:, None] * ways, -1) for axis in (arriving * [1, 1, -1], -arriving)]
        return (
            share * (0.5 + along[0] / 2) ** forward + (1 - share) * (0.5 + along[1] / 2) ** backward
        )

    if not forward:
        return leaving[:, 2] / pi
    z, weights = np.polynomial.legendre.leggauss(5)
    z, phi = np.meshgrid((z + 1) / 2, np.arange(8) * pi / 4)
    ways = np.stack([np.sqrt(1 - z * z) * np.cos(phi), np.sqrt(1 - z * z) * np.sin(phi), z], -1)
    return height(leaving[:, None])[:, 0] / (
        height(ways.reshape(-1, 3)) @ np.tile(weights, 8) * pi / 8
    )


@pytest.mark.parametrize("lobe", [(1, 0, 0), (1, 4, 0), (0.3, 5, 2)])
def test_a_rough_floor_sends_the_integral_of_its_patches(lobe):
    tx, rx = np.array([-9, 2, 6]), np.array([21, -3, 1.5])
    x, y = np.meshgrid(np.arange(-29.875, 40, 0.25), np.arange(-19.875, 25, 0.25))
    points = np.column_stack([x.ravel(), y.ravel(), 0 * x.ravel()])
    arriving, leaving = unit(points - tx), unit(rx - points)
    cosine, eta = -arriving[:, 2], 5.24 - 0.632143j
    g = np.sqrt(eta - 1 + cosine**2)
    reflected = sum(abs((k * cosine - g) / (k * cosine + g)) ** 2 for k in (1, eta))
    spread = np.sum((points - tx) ** 2, 1) * np.sum((points - rx) ** 2, 1)
    each = reflected * 0.6**2 * lobe_of(arriving, leaving, *lobe) * cosine * 0.25**2 / spread
    found = trace(
        rg.Scene(FLOOR), tx, rx, CONCRETE, diffuse=[[0.6, 0.1, *lobe]], diffuse_samples=8000
    )
    assert_allclose(powers(found, 2).sum(), FRIIS * each.sum(), rtol=0.01)
    legs = sum(np.linalg.norm(found.vertices[1:, 0] - end, axis=1) for end in (tx, rx))
    assert_allclose(found.tau[1:] * C, legs)
    assert (np.diff(found.tau) >= 0).all()


def test_a_metal_wall_adds_the_scattering_of_the_images():
    wall, ids = sheet([40, -900, -900], [0, 1800, 0], [0, 0, 1800]), np.int32([0, 0, 1, 1])
    walls, rough = rg.wave.Materials([5.0, 1.0], [0.1, np.inf]), [LAMBERT[0], [0] * 5]
    ends, many = np.array([[25, 2, 6], [31, -3, 2.0]]), {"diffuse_samples": 6000}
    both = trace(rg.Scene([FLOOR, wall]), *ends, walls, ids, diffuse=rough, max_depth=3, **many)
    for steps, mirrored in {(1, 2, 0): [0], (2, 1, 0): [1], (1, 2, 1): [0, 1]}.items():
        images = ends.copy()
        images[mirrored, 0] = 80 - images[mirrored, 0]
        alone = trace(rg.Scene(FLOOR), *images, walls, diffuse=rough, **many)
        chosen = (both.interactions == steps).all(axis=1) & (
            (both.primitives < 2).sum(1) == 1 + steps.count(0)
        )
        assert_allclose(np.sum(abs(both.transfer[chosen]) ** 2), powers(alone, 2).sum(), rtol=0.03)


def test_scattering_stays_on_its_side_and_mixes_with_everything():
    scene = rg.Scene(FLOOR)
    assert not (trace(scene, [0, 0, 5], [3, 0, -5], SLAB).interactions == 2).any()
    block = rg.shapes.box((4, 6, 9), dtype=np.float64)
    scene.add_mesh(block)
    tx, rx, options = [-9, 1, 3], [8, -1, 2], {"diffraction": True, "diffuse_samples": 60}
    found = trace(scene, tx, rx, SLAB, max_depth=3, **options)
    kinds = {tuple(row) for row in found.interactions.tolist()}
    assert {(8, 2, 0), (2, 8, 0), (4, 4, 2), (2, 4, 4), (4, 2, 4), (1, 2, 8)} <= kinds
    points = np.where(found.interactions[..., None] > 0, found.vertices, rx)
    corners = np.insert(points, [0, 3], [tx, rx], axis=1)
    assert_allclose(np.linalg.norm(np.diff(corners, axis=1), axis=2).sum(axis=1), found.tau * C)


def test_a_link_has_the_same_patches_whatever_the_others():
    scene, ends = rg.Scene(shoebox()), np.random.default_rng(0).uniform(0.3, 2.7, (5, 3))
    options = {"max_depth": 2, "diffuse_samples": 30, "exhaustive": False, "samples": 500}
    every, one = (trace(scene, *e, **options) for e in ((ends[:2], ends[2:]), (ends[1], ends[3])))
    rows = (every.tx == 1) & (every.rx == 1)
    assert rows.sum() > 500
    assert_array_equal(every.transfer[rows], one.transfer)


def test_patches_add_their_powers_and_move_with_their_shapes():
    scene, ends = rg.Scene(FLOOR), ([0, 0, 3], [5, 0, 2])
    found = trace(scene, *ends, line_of_sight=False, reflection=False, shape_velocity=[0, 1, 2.0])
    assert_allclose(
        found.doppler, (found.departure + found.arrival) @ [0, -1, -2] * F / C, atol=1e-9
    )
    long_waves = scene.evaluate_paths(found, *ends, 1e3, METAL, diffuse=LAMBERT).transfer[:, 0, 0]
    assert len(long_waves) > 500
    assert abs(long_waves.sum()) ** 2 < 8 * np.sum(abs(long_waves) ** 2)


def test_bad_arguments():
    scene, ends = rg.Scene(FLOOR), ([0, 0, 3], [5, 0, 2])
    for options, words in (
        ({"capacity": 9}, "takes no capacity"),
        ({"diffuse": [[1.5, 0, 1, 0, 0]]}, "three shares from 0 to 1"),
        ({"diffuse": LAMBERT * 2}, "one row for each of 1"),
        ({"diffuse_samples": -1}, "diffuse_samples"),
    ):
        with pytest.raises(ValueError, match=words):
            trace(scene, *ends, **options)
    assert len(trace(scene, *ends, max_depth=0).tau) == 1
    assert len(trace(scene, ends[0], np.zeros((0, 3))).tau) == 0
    assert len(trace(scene, ends[0], [np.nan, 0, 0]).tau) == 0
    assert len(trace(rg.Scene(), *ends).tau) == 1

"""Ordered crossings of segments: against a reference, through edges and vertices, derivatives."""

import itertools

import numpy as np
import pytest
from helpers import FIELDS, UTM, affine, bumpy, translation, triangle, unit
from segments import all_crossings, cluttered, points

import raygrad as rg


def sheets(heights, dtype=np.float32):
    return rg.Scene([triangle(dtype, to_world=translation((0, 0, z))) for z in heights])


BELOW, ABOVE = [0.25, 0.25, -1], [0.25, 0.25, 9]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("capacity", [0, 1, 3, 20])
def test_hits_match_the_reference(capacity, dtype):
    scene, (start, end) = cluttered(dtype), points(2, 600, dtype=dtype)
    shares = all_crossings(scene, start, end)
    order = shares.argsort(axis=1)[:, :capacity]
    total, length = np.isfinite(shares).sum(axis=1), np.linalg.norm(end - start, axis=1)
    t = np.take_along_axis(shares, order, axis=1) * length[:, None]
    result = scene.penetrate(start, end, capacity)
    assert total.max() > 4
    assert np.array_equal(result.global_prim_id, np.where(t < np.inf, order, -1))
    assert np.array_equal(result.count, np.minimum(total, capacity))
    assert np.array_equal(result.overflow, total > capacity)
    assert np.array_equal(result.reached_target, total <= capacity)
    assert result.failed == (capacity < 20)
    tolerance = 2e-4 if dtype == np.float32 else 1e-12  # some crossings graze
    assert np.allclose(result.t, t, rtol=0, atol=tolerance)
    assert np.allclose(result.distance, length)
    assert np.allclose(result.direction, unit(end - start), atol=1e-6)
    along = start[:, None] + np.where(result.valid, t, 0)[..., None] * result.direction[:, None]
    assert np.allclose(result.p, along * result.valid[..., None], rtol=0, atol=tolerance)


def test_first_slot_is_the_closest_hit():
    scene, (start, end) = cluttered(), points(2, 20, 30)
    result = scene.penetrate(start, end, 2)
    hit = scene.intersect(rg.Ray(start, result.direction, result.distance))
    for name in FIELDS:
        assert np.array_equal(getattr(result, name)[:, :, 0], getattr(hit, name)), name


def test_a_cube_is_crossed_evenly_along_every_lattice_line():
    """These pass through vertices, edges and diagonals, touch corners and run along faces."""
    lattice = np.float32(list(itertools.product([-2, -1, 0, 1, 2], repeat=3)))
    outside = lattice[np.abs(lattice).max(axis=1) == 2]
    start, end = np.broadcast_arrays(outside[:, None], outside)
    scene = rg.Scene(rg.shapes.box((2.0, 2.0, 2.0)))
    count = scene.penetrate(start, end, 8).count
    assert set(count.flat) == {0, 2}
    assert np.array_equal(count, count.T)
    assert (count[np.abs(start + end).max(axis=-1) < 2] == 2).all()
    assert (scene.penetrate([0, 0, 0], outside, 8).count == 1).all()


@pytest.mark.parametrize("to_world", [None, affine(2), translation(UTM) @ affine(2)])
def test_one_crossing_at_a_vertex_or_an_edge_is_one_hit(to_world):
    mesh = bumpy(rg.shapes.icosphere(3, dtype=np.float64), amount=0.02)
    through = np.concatenate([mesh.vertices, mesh.vertices[mesh.edges].mean(axis=1)])
    scene = rg.Scene(rg.Mesh(mesh.vertices, mesh.faces, to_world=to_world))
    frame = np.eye(4) if to_world is None else to_world
    center, through = frame[:3, 3], through @ frame[:3, :3].T
    assert (scene.penetrate(center, center + 2 * through, 8).count == 1).all()
    tangent = 9 * unit(np.cross(through, [0.3, 0.5, 0.7]))
    grazing = scene.penetrate(center + through - tangent, center + through + tangent, 30)
    assert grazing.count.any()
    assert not (grazing.count % 2).any()


def test_coincident_and_close_surfaces_are_all_listed():
    result = sheets([1, 0, 1, 2e-7, 0, 1]).penetrate(BELOW, ABOVE, 6)
    assert result.shape_id.tolist() == [1, 4, 3, 0, 2, 5]
    assert result.reached_target
    assert sheets([1] * 300).penetrate(BELOW, ABOVE, 5).shape_id.tolist() == [0, 1, 2, 3, 4]


def test_policies_differ_at_the_target():
    scene, target = sheets([0, 1]), np.float32([0.25, 0.25, 1])
    for excess, full, inset in [(0, 1, 1), (2e-7, 2, 1), (1e-6, 2, 1), (3e-6, 2, 2)]:
        beyond = target + np.float32([0, 0, excess])
        assert scene.penetrate(BELOW, beyond, 4).count == full
        assert scene.penetrate(BELOW, beyond, 4, policy="target_inset").count == inset


def test_inset_leaves_out_the_target_surface_at_any_angle():
    scene = rg.Scene(rg.shapes.icosphere(2))
    hit = scene.intersect(rg.Ray([0, 0, 0], points(5000)))
    tangent = unit(np.cross(hit.geo_n, points(5000, seed=1)))
    origins = hit.p + tangent + hit.geo_n * np.logspace(-3, 0, 5000)[:, None]
    assert scene.penetrate(origins, hit.p, 2).count.any()
    assert not scene.penetrate(origins, hit.p, 2, policy="target_inset").count.any()


def test_special_rows():
    start, end = [BELOW, BELOW, [np.nan, 0, 0], BELOW], [ABOVE, BELOW, ABOVE, ABOVE]
    result = sheets([0]).penetrate(start, end, 2, [True, True, True, False])
    assert result.count.tolist() == [1, 0, 0, 0]
    assert result.reached_target.tolist() == [True, True, False, False]
    assert result.distance.tolist() == [10, 0, np.inf, np.inf]
    assert not result.direction[1:].any()
    assert not result.overflow.any()
    assert result.failed
    assert not sheets([0]).penetrate(start, end, 2, [True, True, False, False]).failed
    assert rg.Scene().penetrate(BELOW, ABOVE, 2, policy="target_inset").reached_target
    assert sheets([0]).penetrate(BELOW, ABOVE, 2, flags=rg.RayFlags.NONE).p is None
    for capacity in (-1, 1.5, 4097):
        with pytest.raises(ValueError, match="capacity must be a whole number from 0 to 4096"):
            sheets([0]).penetrate(BELOW, ABOVE, capacity)
    with pytest.raises(ValueError, match="policy must be"):
        sheets([0]).penetrate(BELOW, ABOVE, 1, policy="inset")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_strict_failure_makes_the_batch_inert(dtype):
    scene, end = sheets([0, 1, 2], dtype), np.array([[0.25, 0.25, 0.5], ABOVE], dtype)
    assert scene.penetrate(BELOW, end, 3, strict=True).count.tolist() == [1, 3]
    result, pullback = rg.vjp(scene.penetrate, BELOW, end, 2, strict=True)
    assert result.failed
    assert result.overflow.tolist() == [False, True]
    assert np.isinf(result.t).all()
    assert np.isinf(result.distance).all()
    assert (result.global_prim_id == -1).all()
    for name in ("count", "reached_target", "direction", "p", "n", "valid"):
        assert not getattr(result, name).any(), name
    assert not any(g.any() for g in pullback(t=np.nan, distance=np.nan).values())


@pytest.mark.parametrize("capacity", [1, 2, 40])
def test_gradients_of_a_slab_have_their_closed_form(capacity):
    """t = (z - origin.z) * distance / rise, for a sheet at height z."""
    scene = sheets([0, 1], np.float64)
    start, end = np.array([[0.1, 0.1, -1]] * 3), np.array([0.4, 0.5, 3])
    result, pullback = rg.vjp(scene.penetrate, start, end, capacity)
    gradients, heights = pullback(t=1), np.arange(min(capacity, 2))
    distance, share = result.distance[0], (heights + 1).sum() / 4
    assert np.allclose(gradients.transforms[heights, 2, 3], 3 * distance / 4)
    by_target = share * (result.direction[0] - [0, 0, distance / 4])
    assert np.allclose(gradients.targets, 3 * by_target)
    assert np.allclose(gradients.origins, -by_target - [0, 0, len(heights) * distance / 4])


def test_thickness_is_differentiable_in_pytorch():
    torch = pytest.importorskip("torch")
    box, size = rg.shapes.box((1.0, 1.0, 1.0)), torch.tensor([1.0, 2, 3], requires_grad=True)
    scene = rg.Scene(box.with_vertices(torch.tensor(box.vertices) * size))
    t = scene.penetrate([0.1, -5, 0.2], [0.1, 5, 0.2], 4).t
    (t[1] - t[0]).backward()
    assert torch.allclose(size.grad, torch.tensor([0.0, 1, 0]), atol=1e-6)

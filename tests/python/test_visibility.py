"""Segment visibility against float64 references, and on points that lie on surfaces."""

import numpy as np
import pytest
from helpers import UTM, affine, bumpy, translation, triangle, unit
from segments import all_crossings, cluttered, points

import raygrad as rg


def nearest_blocker(t):
    return np.where(t.min(axis=1) < np.inf, t.argmin(axis=1), -1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_blockers_match_the_reference(dtype):
    scene, start, end = cluttered(dtype), points(700, dtype=dtype), points(700, seed=1, dtype=dtype)
    expected = nearest_blocker(all_crossings(scene, start, end))
    visible, blocker = scene.visible(start, end, blocker=True)
    assert 0.2 < visible.mean() < 0.8
    assert np.array_equal(blocker, expected)
    assert np.array_equal(visible, expected < 0)
    assert np.array_equal(scene.visible(end, start), visible)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("width", [1, 3, 100])
def test_search_goes_on_behind_ignored_faces(width, grouped):
    scene, random = cluttered(), np.random.default_rng(2)
    start = np.concatenate([points(300), np.full((320, 3), 2.0)])  # the rest travel as packets
    end = np.concatenate([points(300, seed=1), np.linspace((-1, -2, -1), (-2, -1, -1.2), 320)])
    t = all_crossings(scene, start, end)
    ignore = random.integers(-1, t.shape[1], (len(t), width))
    ignore[::2, -1] = nearest_blocker(t)[::2]
    groups = random.integers(-3, 9, t.shape[1]) if grouped else None
    for row, faces in enumerate(ignore):
        listed = faces[faces >= 0]
        t[row, listed] = np.inf
        if grouped:
            t[row, np.isin(groups, groups[listed]) & (groups >= 0)] = np.inf
    visible, blocker = scene.visible(start, end, ignore, surface_group_id=groups, blocker=True)
    assert np.array_equal(blocker, nearest_blocker(t))
    assert np.array_equal(scene.visible(start, end, ignore, surface_group_id=groups), visible)
    assert visible.sum() > scene.visible(start, end).sum()


def placed_sheet(kind):
    """A flat, finely divided sheet in a general position, and its frame."""
    grid = rg.shapes.grid(12, 12, dtype=np.float64)
    frame = affine(3)
    if kind in ("tiny", "huge"):
        frame[:3] *= 1e-9 if kind == "tiny" else 1e9
    if kind == "stretched instance":
        frame = frame @ np.diag([300, 20, 0.01, 1])
    if "UTM" in kind:
        frame = translation(UTM) @ frame
    dtype = np.float64 if "UTM" in kind else np.float32
    if "instance" in kind:
        return rg.Scene(rg.Mesh(grid.vertices.astype(dtype), grid.faces, to_world=frame)), frame
    vertices = grid.vertices @ frame[:3, :3].T + frame[:3, 3]
    return rg.Scene(rg.Mesh(vertices.astype(dtype), grid.faces)), frame


@pytest.mark.parametrize(
    "kind", ["plain", "tiny", "huge", "UTM", "instance", "stretched instance", "UTM instance"]
)
def test_a_surface_never_blocks_its_own_points(kind):
    scene, frame = placed_sheet(kind)
    random, size = np.random.default_rng(4), np.abs(frame[:3, :3]).max()
    normal = unit(np.cross(frame[:3, 0], frame[:3, 1]))
    flat = random.uniform(-0.45, 0.45, (4000, 2)) @ frame[:3, :2].T + frame[:3, 3]
    hit = scene.intersect(rg.Ray(flat + size * normal, -normal))
    assert hit.valid.all()
    heights = size * random.choice([-1, 1], (4000, 1)) * 10 ** random.uniform(-9, 3, (4000, 1))
    for other in (flat[::-1] + heights * normal, hit.p[::-1]):
        assert scene.visible(hit.p, other).all()
        assert scene.visible(other, hit.p).all()
    gap = 2e-5 * size * normal  # but points that are clearly off it are told apart
    assert not scene.visible(flat + gap, flat[::-1] - gap).any()


def test_points_on_a_convex_mesh_see_what_they_face():
    scene = rg.Scene(rg.shapes.icosphere(3))
    hit = scene.intersect(rg.Ray([0, 0, 0], points(20000)))
    for light in ([3, 1, 2], [3e9, 1e9, 2e9]):
        facing = np.sum(hit.geo_n * unit(np.subtract(light, hit.p)), axis=1)
        clear = np.abs(facing) > 1e-3
        assert np.array_equal(scene.visible(hit.p, light)[clear], facing[clear] > 0)


def test_a_far_start_does_not_blur_the_end():
    scene = rg.Scene(triangle().with_vertices(1e-3 * triangle().vertices))
    sun, point = [3e6, 1e6, 5e6], np.array([2e-4, 2e-4, 1e-6])
    assert scene.visible(sun, point)
    assert not scene.visible(sun, point * [1, 1, -1])


def test_a_closed_mesh_has_no_gaps():
    mesh = bumpy(rg.shapes.icosphere(2))
    through = np.concatenate([mesh.vertices, mesh.vertices[mesh.edges].mean(axis=1)])
    assert not rg.Scene(mesh).visible([0, 0, 0], 2 * through).any()


def test_special_rows():
    scene = rg.Scene(triangle())
    on, above, below = [0.25, 0.25, 0], [0.25, 0.25, 1], [0.25, 0.25, -1]
    start = [on, above, [np.nan, 0, 0], above, above, above]
    end = [on, above, above, [np.inf, 0, 0], below, below]
    active = [True] * 5 + [False]
    visible, blocker = scene.visible(start, end, active=active, blocker=True)
    assert visible.tolist() == [True, True, False, False, False, False]
    assert blocker.tolist() == [-1, -1, -1, -1, 0, -1]
    assert scene.visible(start, end, active=active).tolist() == visible.tolist()
    assert scene.visible(above, below, [0])
    assert not scene.visible(above, below, np.empty(0, int))
    assert rg.Scene().visible(above, below)
    assert scene.visible(np.empty((0, 3)), above).shape == (0,)
    with pytest.raises(ValueError, match=r"ignore\[0\] is 1, out of range"):
        scene.visible(above, below, [1])
    with pytest.raises(ValueError, match="surface_group_id must have shape"):
        scene.visible(above, below, [0], surface_group_id=[0, 0])


@pytest.mark.parametrize("width", [1, 2, 3])
def test_inactive_rows_may_list_anything(width):
    scene, above, below = rg.Scene(triangle()), [0.25, 0.25, 1], [0.25, 0.25, -1]
    ignore, groups = np.repeat([[0], [1 << 30], [-1]], width, axis=1), [0]
    seen = scene.visible(above, below, ignore, [True, False, True], surface_group_id=groups)
    assert seen.tolist() == [True, False, False]
    assert not scene.visible(above, below, ignore, False).any()
    chains = scene.visible_chain([above, below], None, ignore[:, None], [True, False, True])
    assert chains.all_visible.tolist() == [True, False, False]
    with pytest.raises(ValueError, match=r"ignore\[1,0\] is 1073741824"):
        scene.visible(above, below, ignore, [False, True, False])
    with pytest.raises(ValueError, match="out of range"):  # one list for all rows
        scene.visible(above, below, [0] * width + [9], [True, False, False])


def test_pair_is_two_calls():
    scene, (start, a, b) = cluttered(), points(3, 20, 30)
    ignore = scene.visible(start, a, blocker=True)[1][..., None]
    pair = scene.visible_pair(start, a, b, ignore)
    assert np.array_equal(pair, [scene.visible(start, a, ignore), scene.visible(start, b, ignore)])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_chain_stops_at_its_first_blocked_segment(dtype):
    scene, random, count = cluttered(dtype), np.random.default_rng(5), 3000
    chain, length = points(count, 5, dtype=dtype), random.integers(-1, 7, count)
    active = random.random(count) < 0.9
    ignore = scene.visible(chain[:, :-1], chain[:, 1:], blocker=True)[1][..., None]
    ignore[random.random(ignore.shape) < 0.3] = -1
    _, blocker = scene.visible(chain[:, :-1], chain[:, 1:], ignore, blocker=True)
    blocked = (blocker >= 0) & (np.arange(4) < length[:, None]) & active[:, None]
    first = np.where(blocked.any(axis=1), blocked.argmax(axis=1), -1)
    result = scene.visible_chain(chain, length, ignore, active)
    assert np.array_equal(result.first_blocked_segment, first)
    assert np.array_equal(result.all_visible, active & (first < 0))
    assert np.array_equal(
        result.first_blocked_prim, np.where(first < 0, -1, blocker[np.arange(count), first])
    )
    assert set(first) == {-1, 0, 1, 2, 3}


def test_special_chains():
    scene = rg.Scene(triangle())
    chain = [[0.2, 0.2, 2], [0.2, 0.2, 1], [0.2, 0.2, -1], [np.nan, 0, 0]]
    result = scene.visible_chain(chain, [0, 1, 2, 3])
    assert result.first_blocked_segment.tolist() == [-1, -1, 1, 1]
    result = scene.visible_chain(chain, [2, 3], [[-1], [0], [-1]])
    assert result.all_visible.tolist() == [True, False]
    assert result.first_blocked_prim.tolist() == [-1, -1]
    assert scene.visible_chain(np.zeros((2, 0, 3))).all_visible.all()
    with pytest.raises(ValueError, match="a list for each of the 3 segments, not 4"):
        scene.visible_chain(chain, ignore=np.zeros((4, 1), int))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("fractions", [None, [0.5], np.linspace(0, 1, 16)])
def test_edge_is_visible_if_a_sample_is(fractions, dtype):
    scene, (position, direction, limits) = cluttered(dtype), points(3, 2000, dtype=dtype)
    source, tmin, tmax = [1.5, 1, 0.4], *limits.T[:2]
    axial = np.uint32([0x3CA3D70A, 0x3EAAAAAB, 0x3F2AAAAB, 0x3F7AE148]).view(np.float32)
    span = tmax - tmin if fractions is None else np.maximum(tmax - tmin, 0)
    t = tmin + np.asarray(axial if fractions is None else fractions, dtype)[:, None] * span
    expected = scene.visible(source, position + t[..., None] * direction).any(axis=0)
    assert 0.2 < expected.mean() < 0.95
    found = scene.visible_edge(source, position, direction, tmin, tmax, fractions)
    assert np.array_equal(found, expected)


def test_axial_samples_are_exact():
    """Only a point that lies in a slit two float32 steps wide is seen through it."""
    for bits in (0x3CA3D70A, 0x3EAAAAAB, 0x3F2AAAAB, 0x3F7AE148):
        x = np.arange(bits - 2, bits + 3, dtype=np.uint32).view(np.float32)
        for left, right in zip(x, x[2:], strict=False):
            jaws = [(left, -9), (left, 9), (-9, 0), (right, -9), (right, 9), (9, 0)]
            scene = rg.Scene(rg.Mesh(np.float32([(*xy, 1) for xy in jaws]), [[0, 1, 2], [3, 4, 5]]))
            seen = scene.visible_edge([x[2], 0, 1e3], [0, 0, 0], [1, 0, 0], 0, 1)
            assert seen == (left < x[2] < right)


def test_special_edges():
    scene = rg.Scene(triangle())
    edge = ([0.2, 0.2, 1], [0.2, 0.1, -1], [0, 0.1, 0])
    assert not scene.visible_edge(*edge, 0, 1)
    assert scene.visible_edge(*edge, 0, 1, ignore=[0])
    for fractions in (None, [0.5]):
        seen = scene.visible_edge(*edge, 50, [60, np.nan, -np.inf, np.inf], fractions)
        assert seen.tolist() == [True, False, False, False]
    assert not scene.visible_edge(*edge, 50, 60, active=False)
    for count in (0, 17):
        with pytest.raises(ValueError, match="fractions must have 1 to 16"):
            scene.visible_edge(*edge, 0, 1, np.zeros(count))

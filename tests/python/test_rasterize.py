"""Rasterizing, against the ray caster, screen-space formulas and closed forms."""

import re
import sys
from pathlib import Path

import llvmpipe
import numpy as np
import pytest
from drawings import from_pixels, joined, rectangle, rough_torus, seen
from numpy.testing import assert_allclose, assert_array_equal
from test_runtime import run

import raygrad as rg
from raygrad.render import interpolate, rasterize, rasterize_points

PRECISIONS = pytest.mark.parametrize("dtype", [np.float32, np.float64])
ONE_FACE = [[0, 1, 2]]
FIELDS = ("face", "depth", "barycentric", "dist2", "barycentric_dxy")
ALL = {"dist2": True, "barycentric_dxy": True}


def centers(size):
    return np.stack(np.meshgrid(np.arange(size[1]), np.arange(size[0])), axis=-1) + 0.5


@PRECISIONS
@pytest.mark.parametrize(
    ("eye", "rows"), [([2, 1, 1.5], 4), ([2, 1, 1.5], 150), ([0.8, 0.1, 0.1], 8), ([1, 0, 0.5], 3)]
)
def test_pixels_show_what_their_rays_hit(dtype, eye, rows):
    mesh = rough_torus(dtype, rows)
    camera, clip = seen(mesh, eye, (90, 131), fov_y=1.4, near=0.01, far=9)
    drawn, hit = rasterize(clip, mesh.faces, camera.size), rg.Scene(mesh).intersect(camera.rays())
    same = drawn.face == hit.prim_id
    assert hit.valid.mean() > 0.09
    assert same.mean() > 0.9995
    same &= hit.valid
    points = interpolate(drawn.face, drawn.barycentric, mesh.vertices, mesh.faces)
    slack = 3e-4 if dtype == np.float32 else 1e-11
    assert_allclose(points[same], hit.p[same], atol=slack)
    assert_allclose(drawn.depth[same], camera.project(hit.p[same]).ndc_depth, atol=slack)


def test_layers_hold_a_rays_crossings_in_order():
    mesh = rough_torus()
    camera, clip = seen(mesh, [3, 0.3, 0.4], (40, 50))
    drawn, ray = rasterize(clip, mesh.faces, camera.size, layers=3), camera.rays()
    crossed = rg.Scene(mesh).penetrate(ray.origins, ray.origins + 9 * ray.directions, 8)
    assert (crossed.global_prim_id[..., 3] >= 0).any()
    assert_array_equal(drawn.face, crossed.global_prim_id[..., :3])


@PRECISIONS
@pytest.mark.parametrize("step", [0.5, 1, 3, 20])
@pytest.mark.parametrize("size", [(32, 64), (37, 51)])
def test_a_grid_through_pixel_centers_covers_each_once(dtype, size, step):
    cells = int(70 / step) + 2
    grid = rg.shapes.grid(cells, cells, dtype=np.float64)
    lattice = np.rint((grid.vertices[:, :2] + 1) * cells / 2) * step + 0.5 - step
    random = np.random.default_rng(0)
    faces = random.permuted(grid.faces, axis=1)  # of either winding
    for w in (1.0, random.uniform(0.5, 3, len(lattice))):
        drawn = rasterize(from_pixels(lattice, size, 0.3, w, dtype), faces, size, layers=2)
        assert drawn.valid[..., 0].all()
        assert not drawn.valid[..., 1].any()


@PRECISIONS
def test_from_inside_a_closed_mesh_each_pixel_has_one_face(dtype):
    mesh = rg.shapes.icosphere(2, dtype=dtype)
    for eye in 0.99 * np.random.default_rng(0).uniform(-0.55, 0.55, (20, 3)):
        _, clip = seen(mesh, eye, (45, 45), fov_y=3, near=1e-4)
        drawn = rasterize(clip, mesh.faces, (45, 45), layers=2)
        assert_array_equal(drawn.valid.sum(axis=-1), 1)


def test_the_top_and_left_edges_own_their_centers():
    expected = np.zeros((8, 16), bool)
    expected[1:5, 2:9] = True
    assert_array_equal(rasterize(*rectangle(2.5, 1.5, 9.5, 5.5, (8, 16)), (8, 16)).valid, expected)


def test_barycentrics_are_corrected_for_perspective():
    clip = from_pixels([[0.5, 2.5], [8.5, 2.5], [4, 8]], (8, 16), [0.2, 0.6, 0], [1, 3, 2])
    drawn = rasterize(clip, ONE_FACE, (8, 16))
    assert_allclose(drawn.barycentric[2, 4], [0.75, 0.25, 0], atol=1e-15)
    assert_allclose(drawn.depth[2, 4], 0.4)


@PRECISIONS
def test_of_faces_at_one_depth_the_first_wins(dtype):
    random = np.random.default_rng(0)
    clip = from_pixels(random.uniform(-20, 50, (60, 2)), (30, 30), 0.3, dtype=dtype)
    drawn = rasterize(clip[:, :3].copy(), np.arange(60).reshape(20, 3), (30, 30), layers=20)
    assert_array_equal(drawn.depth[drawn.valid], dtype(0.3))
    assert (np.diff(drawn.face)[drawn.valid[..., 1:]] > 0).all()


def test_the_near_and_far_planes_cut_faces():
    clip, faces = rectangle(0, 0, 16, 4, (4, 16), [-2, -2, 2, 2])
    assert_array_equal(np.nonzero(rasterize(clip, faces, (4, 16)).valid[0])[0], range(4, 12))


def test_front_faces_point_at_the_camera():
    mesh = rg.shapes.icosphere(2, dtype=np.float64)
    _, clip = seen(mesh, [3, 1, 2], (40, 40))
    for blur in (0, 1e-6):
        both = rasterize(clip, mesh.faces, (40, 40), layers=2).face
        for layer, cull in enumerate(("back", "front")):
            drawn = rasterize(clip, mesh.faces, (40, 40), cull=cull, blur_px=blur)
            assert_array_equal(drawn.face, both[..., layer])


@pytest.mark.parametrize("blur", [0, 1.5])
def test_windows_batches_and_packed_meshes_keep_their_bits(blur):
    mesh, size, options = (
        rough_torus(np.float32, 6),
        (50, 70),
        {"layers": 2, "blur_px": blur, **ALL},
    )
    clips = np.stack([seen(mesh, eye, size)[1] for eye in ([2, 1, 1], [0.8, 0, 0.1])])
    clip, faces = joined(*((clip, mesh.faces) for clip in clips))
    count = len(mesh.faces)
    packed = rasterize(clip, faces, size, offsets=[0, count, count, 2 * count], **options)
    batch = rasterize(clips, mesh.faces, size, window=(7, 19, 30, 9), **options)
    assert not packed.valid[1].any()
    packed.face[2][packed.valid[2]] -= count
    for item, clip in enumerate(clips):
        alone = rasterize(clip, mesh.faces, size, **options)
        for name in FIELDS:
            assert_array_equal(getattr(packed, name)[2 * item], getattr(alone, name))
            assert_array_equal(getattr(batch, name)[item], getattr(alone, name)[7:37, 19:28])


def test_blurred_faces_show_their_nearest_points():
    corners, size, w = np.array([[5.2, 3.1], [19.7, 8.4], [8.3, 14.9]]), (20, 30), [1, 3, 2]
    drawn = rasterize(from_pixels(corners, size, w=w), ONE_FACE, size, blur_px=3, dist2=True)
    sharp = rasterize(from_pixels(corners, size, w=w), ONE_FACE, size).valid
    edges = np.roll(corners, -1, axis=0) - corners
    gaps = centers(size)[..., None, :] - corners
    feet = corners + ((gaps * edges).sum(-1) / (edges**2).sum(-1)).clip(0, 1)[..., None] * edges
    squares = ((centers(size)[..., None, :] - feet) ** 2).sum(-1)
    assert_array_equal(drawn.valid, sharp | (squares.min(-1) < 9))
    assert_allclose(
        drawn.dist2[drawn.valid], (np.where(sharp, -1, 1) * squares.min(-1))[drawn.valid]
    )
    shown = (drawn.barycentric * w)[drawn.valid & ~sharp]
    nearest = np.take_along_axis(feet, squares.argmin(-1)[..., None, None], 2)[:, :, 0]
    assert_allclose(shown @ corners / shown.sum(1, keepdims=True), nearest[drawn.valid & ~sharp])


def test_slopes_are_the_change_of_barycentrics_from_pixel_to_pixel():
    corners, size, step = np.array([[-9.0, -3], [50, 4], [3, 40]]), (12, 20), 1e-5

    def draw(shift):
        return rasterize(from_pixels(corners - shift, size, w=[1, 3, 2]), ONE_FACE, size, **ALL)

    drawn, colors = draw(0), np.random.default_rng(0).random((1, 3, 5))
    _, changes = interpolate(
        drawn.face, drawn.barycentric, colors, barycentric_dxy=drawn.barycentric_dxy
    )
    for axis, shift in enumerate(step * np.eye(2)):
        expected = (draw(shift).barycentric - draw(-shift).barycentric) / (2 * step)
        assert_allclose(drawn.barycentric_dxy[..., axis], expected, atol=1e-9)
        assert_allclose(changes[..., axis, :], expected @ colors[0], atol=1e-9)


@PRECISIONS
@pytest.mark.parametrize("blur", [0, 2])
def test_wild_faces_leave_the_image_complete_and_gradients_finite(dtype, blur):
    random, size = np.random.default_rng(0), (24, 24)
    values = [0, 0, 1, -1, 0.5, 1 / 24, 1e-30, -1e-38, 1e-44, 1e30, -3e38, 1e-7]
    wild = random.choice(values, (400, 4)), random.integers(0, 400, (3000, 3))
    backdrop = (
        np.array([[-1e30, -1e30, 1, 1], [1e30, -1e30, 1, 1], [0, 1e30, 1, 1]]),
        np.array(ONE_FACE),
    )
    clip, faces = joined(backdrop, wild)

    def draw(clip):
        drawn = rasterize(clip, faces, size, blur_px=blur, layers=8, **ALL)
        flat = rasterize(clip, faces, size)
        return rg.render.antialias(flat.barycentric, flat, clip, faces), drawn

    (smooth, drawn), pullback = rg.vjp(draw, clip.astype(dtype))
    assert drawn.valid[..., 0].all()
    assert np.isfinite(smooth).all()
    assert np.isfinite(drawn.barycentric_dxy).all()
    assert np.isfinite(drawn.dist2[drawn.valid]).all()
    assert_allclose(drawn.barycentric.sum(-1)[drawn.valid], 1, atol=1e-6)
    assert np.isfinite(pullback(smooth, **dict.fromkeys(FIELDS[1:], 1)).clip).all()


def test_faces_without_area_or_finite_corners_draw_nothing():
    clip = from_pixels([[0.5, 0.5], [7.5, 7.5], [3.5, 3.5], [0, 8], [8, 0], [8, 0]], (8, 8))
    clip[4, 2], clip[5, 0] = np.nan, np.inf
    faces = [[0, 1, 2], [0, 0, 3], [3, 1, 3], [0, 1, 4], [0, 1, 5]]
    for blur in (0, 2):
        assert not rasterize(clip, faces, (8, 8), blur_px=blur).valid.any()


def test_points_cover_discs():
    random, size = np.random.default_rng(0), (30, 40)
    places, radii = random.uniform(-5, 45, (200, 2)), random.uniform(0, 9, 200)
    depths, w = random.uniform(-1.2, 1.2, 200), random.uniform(-0.2, 3, 200)
    drawn = rasterize_points(from_pixels(places, size, depths, w), radii, size, layers=4)
    squares = ((centers(size)[..., None, :] - places) ** 2).sum(-1)
    keys = np.where((squares < radii**2) & (abs(depths) <= 1) & (w > 0), depths, np.inf)
    order = keys.argsort(-1)[..., :4]
    depth, dist2 = (np.take_along_axis(a, order, -1) for a in (keys, squares))
    assert_array_equal(drawn.index, np.where(depth < np.inf, order, -1))
    assert_allclose(drawn.depth, depth)
    assert_allclose(drawn.dist2, np.where(depth < np.inf, dist2, np.inf))


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 7, 40])
def test_attributes_of_vertices_corners_and_faces_are_interpolated(channels):
    random = np.random.default_rng(0)
    face, weights = random.integers(-1, 9, (2, 37)), random.random((2, 37, 3))
    faces, values = random.integers(0, 6, (9, 3)), random.random((2, 6, channels))
    corners = np.stack([v[faces][f] for v, f in zip(values, face, strict=True)])
    corners[face < 0] = 0
    expected = np.einsum("bnk,bnkc->bnc", weights, corners)
    assert_allclose(interpolate(face, weights, values, faces), expected)
    assert_allclose(interpolate(face, weights, values[:, faces]), expected)
    assert_allclose(interpolate(face[0], weights[0], values[0, faces]), expected[0])
    flat = interpolate(face, weights, values[:, faces[:, 0]], per="face")
    assert_array_equal(flat, corners[:, :, 0])


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"faces": [[0, 1, 2], [1, 7, 9]]}, ValueError, r"faces\[1,1\] is 7"),
        ({"offsets": [0, 2, 1, 2]}, ValueError, r"offsets\[2\] is 1 after 2"),
        ({"clip": np.zeros((4, 2))}, ValueError, "4 columns"),
        ({"clip": np.zeros((2, 4, 4)), "offsets": [0, 2]}, ValueError, "offsets"),
        ({"size": 64}, ValueError, "size must be"),
        ({"size": (0, 4)}, ValueError, "height"),
        ({"size": (10**6, 10**6)}, MemoryError, "a window at a time"),
        ({"window": (6, 0, 3, 3)}, ValueError, "leaves the image"),
        ({"layers": 0}, ValueError, "layers"),
        ({"cull": "left"}, ValueError, "cull"),
    ],
)
def test_bad_arguments_are_named(changes, error, words):
    clip, faces = rectangle(1, 1, 5, 5, (8, 8))
    with pytest.raises(error, match=words):
        rasterize(**{"clip": clip, "faces": faces, "size": (8, 8), **changes})


@pytest.mark.skipif(not llvmpipe.LIBRARY, reason="OSMesa is not installed")
def test_llvmpipe_draws_the_same(tmp_path):
    """It snaps corners to 1/256 of a pixel. Its LLVM may not share a process with Dr.Jit's."""
    mesh, size = rough_torus(np.float32), (200, 300)
    _, clip = seen(mesh, [1.1, 0.2, 0.5], size, fov_y=1.4, near=0.2, far=1.8)
    np.savez(tmp_path / "mesh.npz", clip=clip, faces=mesh.faces)
    run(f"""
sys.path.append({str(Path(__file__).parent)!r})
import llvmpipe, numpy as np
peer = llvmpipe.Llvmpipe(**np.load({str(tmp_path / "mesh.npz")!r}), size={size})
peer.draw()
np.savez({str(tmp_path / "drawn.npz")!r}, *peer.read())
""")
    face, depth = np.load(tmp_path / "drawn.npz").values()
    drawn = rasterize(clip, mesh.faces, size)
    assert 0.3 < drawn.valid.mean() < 0.9
    assert (drawn.face == face).mean() > 0.998
    same = (drawn.face == face) & drawn.valid
    assert_allclose(drawn.depth[same], depth[same], atol=2e-3)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the allocation itself fails")
def test_an_image_too_large_for_memory_is_refused():
    sizes = re.findall(r"(?:Mem|Swap)Total: *(\d+)", Path("/proc/meminfo").read_text())
    if sum(map(int, sizes)) > 170e6:
        pytest.skip("the largest image fits")
    with pytest.raises(MemoryError, match=r"rasterize need \d+ MiB"):
        rasterize(*rectangle(1, 1, 5, 5, (8, 8)), (46000, 46000), **ALL)

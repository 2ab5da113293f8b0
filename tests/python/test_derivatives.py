"""rg.vjp and rg.jvp."""

import copy

import numpy as np
import pytest
from helpers import affine, bumpy, random_rays, triangle, upward_ray
from numpy.testing import assert_allclose, assert_array_equal

import raygrad as rg


def test_unit_triangle():
    scene = rg.Scene(triangle())
    hit, pullback = rg.vjp(scene.intersect, upward_ray())
    gradients = pullback(t=[1])
    assert hit.t == 1
    assert set(gradients) == {"origins", "directions", "vertices", "transforms", "uv"}
    assert gradients["vertices"].tolist() == [[0, 0, 0.5], [0, 0, 0.25], [0, 0, 0.25]]
    assert gradients.origins.tolist() == gradients.directions.tolist() == [[0, 0, -1]]
    assert gradients.transforms[0, 2].tolist() == [0.25, 0.25, 0, 1]
    _, rate = rg.jvp(scene.intersect, upward_ray(), tangents={"origins": [1, 0, 0]})
    assert (rate.p.tolist(), rate.barycentric.tolist(), rate.t) == ([[1, 0, 0]], [[-1, 1, 0]], 0)


def test_a_chain_from_camera_to_second_bounce_matches_differences():
    ball = bumpy(rg.shapes.icosphere(1, dtype=np.float64))

    def second_bounce(eye, vertices, placement):
        scene = rg.Scene([ball.with_vertices(vertices), rg.shapes.box(20, dtype=np.float64)])
        scene.set_mesh_transform(0, affine(0))
        scene.append_mesh_transform(0, placement)
        hit = scene.intersect(rg.Camera.look_at(eye, [0, 0, 0], size=(5, 6)).rays())
        return {"t": scene.intersect(scene.spawn(hit, hit.n)).t, "p": hit.p}

    inputs = {"eye": np.array([3.0, 1, 0.5]), "vertices": ball.vertices, "placement": affine(1)}
    random = np.random.default_rng(0)
    result, pullback = rg.vjp(second_bounce, **inputs)
    weights = np.where(np.isfinite(result["t"]), random.normal(size=(5, 6)), 0)
    assert np.count_nonzero(weights) > 10
    for name, value in inputs.items():
        step = random.normal(size=value.shape)
        ahead, behind = (
            second_bounce(**{**inputs, name: value + h * step})["t"] for h in (1e-6, -1e-6)
        )
        expected = (
            np.sum(weights[weights != 0] * (ahead[weights != 0] - behind[weights != 0])) / 2e-6
        )
        assert_allclose(np.sum(pullback(t=weights)[name] * step), expected, rtol=2e-4)
        rate = rg.jvp(second_bounce, **inputs, tangents={name: step})[1]["t"]
        assert_allclose(np.sum(weights * rate), expected, rtol=2e-4)


def test_instances_sum_into_their_source():
    ball, ray = bumpy(rg.shapes.icosphere(1, dtype=np.float64)), random_rays(400)
    shared = rg.Scene(ball)
    shared.add_instance(0, affine(1))
    copies = rg.Scene([ball, rg.Mesh(ball.vertices, ball.faces, to_world=affine(1))])
    got, expected = (
        rg.vjp(scene.intersect, ray)[1](t=1, n=[1, 2, 3]) for scene in (shared, copies)
    )
    assert_allclose(got.vertices, expected.vertices.reshape(2, -1, 3).sum(axis=0), atol=1e-9)
    assert_array_equal(got.transforms, expected.transforms)


def test_a_grazing_ray_has_a_bounded_gradient():
    _, pullback = rg.vjp(
        rg.Scene(triangle(np.float64)).intersect, rg.Ray([-1, 0.25, 1.25e-9], [1, 0, -1e-9])
    )
    assert_allclose(pullback(t=1).origins, [0, 0, 1e6])


def test_a_pullback_outlives_changes_to_everything():
    mesh, ray = bumpy(rg.shapes.torus()), random_rays(200, dtype=np.float32)
    scene = rg.Scene(mesh)
    hit, pullback = rg.vjp(scene.intersect, ray)
    before = pullback(t=1, n=1, uv=1)
    scene.update_mesh_vertices(0, 2 * mesh.vertices)
    scene.set_mesh_transform(0, affine(0))
    scene.add_mesh(triangle())
    scene.intersect(ray)
    ray.origins += 1
    hit.global_prim_id[:] = 0
    for name, gradient in pullback(t=1, n=1, uv=1).items():
        assert_array_equal(gradient, before[name])


def test_wrt_selects_inputs_and_a_scalar_needs_no_gradient():
    mesh = bumpy(rg.shapes.torus())
    assert list(rg.vjp(rg.Scene(mesh).intersect, upward_ray(), wrt="uv")[1](t=1)) == ["uv"]
    _, pullback = rg.vjp(rg.mesh.laplacian, mesh)
    assert_array_equal(2 * pullback().vertices, pullback(2).vertices)
    assert not pullback().uv.any()


def test_a_function_may_update_a_scene_that_is_not_its_argument():
    scene = rg.Scene(triangle())

    def depth(vertices, target=scene):
        target.update_mesh_vertices(0, vertices)
        return target.intersect(upward_ray()).t

    _, pullback = rg.vjp(depth, 2 * triangle().vertices)
    assert pullback(1).vertices[:, 2].tolist() == [0.75, 0.125, 0.125]
    assert scene.intersect(upward_ray()).barycentric.tolist() == [[0.75, 0.125, 0.125]]
    with pytest.raises(ValueError, match="cannot change inside"):
        rg.vjp(depth, triangle().vertices, scene)


def test_misuse_is_an_error_and_never_a_zero():
    scene, ray = rg.Scene(triangle()), upward_ray()
    _, pullback = rg.vjp(scene.intersect, ray, flags=rg.RayFlags.NONE)
    for call, error, words in [
        (lambda: pullback(p=1), ValueError, "no continuous output p"),
        (lambda: pullback(prim_id=1), ValueError, "no continuous output"),
        (lambda: pullback(t=[1, 2]), ValueError, "gradient of t"),
        (pullback, ValueError, "not a scalar"),
        (
            lambda: rg.vjp(scene.intersect, ray, wrt=["faces"]),
            ValueError,
            "no input is named faces",
        ),
        (lambda: rg.vjp(scene.shadow_test, ray)[1](1), ValueError, "no continuous output"),
        (lambda: rg.vjp(lambda r: scene.intersect(r).t * 2, ray), TypeError, "raygrad calls only"),
        (
            lambda: rg.vjp(lambda r: np.sum(scene.intersect(r).t), ray),
            TypeError,
            "raygrad calls only",
        ),
        (lambda: rg.vjp(lambda r: rg.vjp(scene.intersect, r), ray), TypeError, "NumPy or CuPy"),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_inputs_named_like_dict_methods_are_still_attributes():
    def function(values, items, keys):
        return rg.Camera.look_at(values, items, keys).pose

    _, pullback = rg.vjp(function, *np.eye(3))
    for gradients in (pullback(np.ones((4, 4))), copy.deepcopy(pullback(np.ones((4, 4))))):
        assert list(dict(gradients)) == ["values", "items", "keys"]
        assert all(getattr(gradients, name) is gradients[name] for name in gradients)
        assert gradients.get("other") is None

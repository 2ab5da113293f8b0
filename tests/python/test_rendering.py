"""Whole pictures, against ray casts, `shade`, closed forms and Mitsuba."""

import numpy as np
import pytest
from helpers import translation, unit

import raygrad as rg
from raygrad.render import (
    Attribute,
    CustomLight,
    DirectionalLight,
    HarmonicsLight,
    Material,
    PointLight,
    RectangleLight,
    SceneGraph,
    SpotLight,
    Texture,
    frame_scene,
    render,
    sample_light,
)

SIZE = (36, 48)
CAMERA = rg.Camera.look_at(np.array([3.0, -4, 3]), (0, 0, 0.2), size=SIZE, fov_y=0.6)
ABOVE = rg.Camera.look_at(
    np.array([0.0, 0, 5]), (0, 0, 0), (0, 1, 0), size=(16, 16), orthographic=True, extent=2.0
)
LIGHTS = [
    PointLight((2, 1, 4), (30, 25, 20)),
    SpotLight((-2, -1, 3), (2, 1, -3), 20.0, 0.2, 0.6),
    DirectionalLight((0.2, 1, -1), 0.8),
    RectangleLight((0, -1, 4), radiance=9.0, samples=2),
]
AMBIENT = HarmonicsLight.constant(1.0)
GLOSSY, MATTE = Material.principled((0.7, 0.3, 0.1), 0.35), Material.classic((0.2, 0.4, 0.6))
IMAGE = np.random.default_rng(0).uniform(0.1, 0.9, (16, 16, 3))
EVERYTHING = ("color", "mask", "depth", "position", "normal", "uv", "face", "object", "material")


def square(side=2.0):
    """It fills the view from `ABOVE`, with the image upright."""
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], float)
    uv = corners[:, :2] * [0.5, -0.5] + 0.5
    return rg.Mesh(corners * side / 2, [[0, 1, 2], [0, 2, 3]], uv=uv)


def still_life(ball=GLOSSY, floor=MATTE, lift=(0, 0, 0.8), lights=LIGHTS):
    graph, round_one = SceneGraph(), rg.shapes.icosphere(1, dtype=np.float64)
    faceted = rg.Mesh(0.7 * round_one.vertices, round_one.faces, use_face_normals=True)
    place = rg.animate.make_transform(translation=np.asarray(lift, float))
    graph.add_mesh("ball", faceted, ball, transform=place)
    graph.add_mesh("floor", square(3.7), floor)
    for number, light in enumerate(lights):
        graph.add_light(f"light {number}", light)
    return graph


def sharp(scene, camera=CAMERA, **options):
    return render(scene, camera, "color", edges="none", **options).color


def cast(graph, camera=CAMERA):
    ray = camera.rays()
    return ray, graph.to_scene().intersect(ray)


def test_outputs_are_what_rays_find():
    graph = still_life()
    drawn = render(graph, CAMERA, (*EVERYTHING, "barycentric", "visible"), edges="none")
    ray, hit = cast(graph)
    assert np.array_equal(drawn.face, hit.global_prim_id)
    assert 0.3 < hit.valid.mean() < 0.9
    assert np.array_equal(drawn.object, hit.shape_id)
    assert np.array_equal(drawn.mask, hit.valid)
    assert np.array_equal(drawn.material, hit.shape_id)
    for ours, theirs in (("position", "p"), ("normal", "geo_n"), ("barycentric",) * 2):
        assert np.allclose(getattr(drawn, ours), getattr(hit, theirs) * hit.valid[..., None])
    assert np.allclose(drawn.uv[hit.shape_id == 1], hit.uv[hit.shape_id == 1])
    forward = CAMERA.pose[:3, 2]
    assert np.allclose(drawn.depth, np.where(hit.valid, (hit.p - ray.origins) @ forward, np.inf))
    shown = np.unique(graph.flatten().faces[hit.global_prim_id[hit.valid]])
    assert np.array_equal(np.flatnonzero(drawn.visible), shown)


@pytest.mark.parametrize("shadows", [False, True])
def test_color_is_the_light_that_reaches_each_hit(shadows):
    graph = still_life()
    (ray, hit), scene = cast(graph), graph.to_scene()
    expected, hidden = np.zeros((*SIZE, 3)), 0
    for shape, material in enumerate((GLOSSY, MATTE)):
        own = hit.shape_id == shape
        points, normals, view = hit.p[own], hit.geo_n[own], -ray.directions[own]
        for light in LIGHTS:
            samples = sample_light(light, points)
            if shadows:
                toward = rg.Ray(
                    *np.broadcast_arrays((points + 1e-7 * normals)[:, None], samples.direction)
                )
                samples.valid = ~scene.shadow_test(toward)
                hidden += np.sum(~samples.valid) * shape
            values = rg.render.brdf(material, normals, view, samples.direction)
            expected[own] += rg.render.integrate_light(normals, values, samples)
    assert np.allclose(sharp(graph, shadows=shadows)[..., :3], expected)
    assert hidden > 100 or not shadows


def test_more_lamps_than_a_word_has_bits_cast_shadows():
    bulbs = [PointLight((np.cos(k), np.sin(k), 3), 0.5) for k in range(40)]
    parts = (sharp(still_life(lights=own), shadows=True) for own in (bulbs[:25], bulbs[25:]))
    whole = sharp(still_life(lights=[AMBIENT, *bulbs]), shadows=True)
    assert np.allclose((whole - sum(parts))[..., :3], sharp(still_life(lights=[AMBIENT]))[..., :3])


def test_a_coarse_smooth_mesh_does_not_shadow_itself():
    ball = rg.shapes.icosphere(2)
    options = {"lights": DirectionalLight((0, 0.3, -1)), "material": MATTE}
    lit, shadowed = (sharp(ball, shadows=shadows, **options) for shadows in (False, True))
    assert abs(lit - shadowed).max() < 0.03 * lit[..., :3].max()


def test_direct_light_matches_mitsuba(tmp_path):
    mi = pytest.importorskip("mitsuba")
    earlier = mi.variant()
    mi.set_variant("scalar_rgb")
    panel = RectangleLight((0, -1, 4), radiance=9.0, samples=12)
    graph = still_life(Material.classic((0.7, 0.3, 0.1)), lights=[LIGHTS[0], panel])
    flat, place = graph.flatten(), mi.ScalarTransform4f
    scene = {"type": "scene", "integrator": {"type": "direct"}}
    for number, material in enumerate(flat.materials):
        part = rg.Mesh(flat.vertices.astype(np.float32), flat.faces[flat.face_material == number])
        rg.io.save_mesh(part, path := tmp_path / f"{number}.ply")
        bsdf = {"type": "diffuse", "reflectance": {"type": "rgb", "value": material.albedo}}
        scene[f"mesh{number}"] = {
            "type": "ply",
            "filename": str(path),
            "face_normals": True,
            "bsdf": bsdf,
        }
    film = {"type": "hdrfilm", "width": 48, "height": 36, "rfilter": {"type": "box"}}
    scene |= {
        "bulb": {
            "type": "point",
            "position": [2, 1, 4],
            "intensity": {"type": "rgb", "value": [30, 25, 20]},
        },
        "panel": {
            "type": "rectangle",
            "to_world": place().translate([0, -1, 4]).rotate([1, 0, 0], 180).scale(0.5),
            "emitter": {"type": "area", "radiance": {"type": "rgb", "value": 9.0}},
        },
        "sensor": {
            "type": "perspective",
            "fov": np.degrees(0.6),
            "fov_axis": "y",
            "to_world": place().look_at([3, -4, 3], [0, 0, 0.2], [0, 0, 1]),
            "film": film,
        },
    }
    theirs, again = (np.array(mi.render(mi.load_dict(scene), spp=256, seed=k)) for k in (1, 2))
    if earlier:
        mi.set_variant(earlier)
    ours = render(graph, CAMERA, "color", shadows=True, supersample=4).color[..., :3]
    assert ours.mean((0, 1)) == pytest.approx(theirs.mean((0, 1)), 5e-3)
    assert abs(ours - theirs).mean() < abs(again - theirs).mean()


def test_parameters_multiply_constants_textures_and_attributes():
    graph, tints = SceneGraph(), np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1.0]])
    albedo = np.array([1, 0.5, 0.25]) * Texture(IMAGE, srgb=True) * Attribute("color")
    material = Material.classic(albedo, emission=2 * Texture(IMAGE, channels="g"))
    graph.add_mesh("square", square(), material, attributes={"color": tints})
    drawn = render(graph, ABOVE, ("color", "vertex_color"), lights=AMBIENT)
    reflected = [1, 0.5, 0.25] * rg.image.srgb_decode(IMAGE) * drawn.vertex_color
    assert np.allclose(drawn.color[..., :3], reflected + 2 * IMAGE[..., 1:2])
    assert np.allclose(drawn.vertex_color[-1, 0], [15 / 16 + 1 / 32, 0, 1 / 32])


def test_a_distant_texture_is_filtered():
    checks = np.indices((128, 128)).sum(0) % 2 * np.ones(())
    found = sharp(square(), ABOVE, material=Material.classic(Texture(checks)), lights=AMBIENT)
    assert np.allclose(found[..., :3], 0.5)


@pytest.mark.parametrize("flip_green", [False, True])
def test_a_normal_map_is_read_in_the_tangent_frame(flip_green):
    tilts = unit(np.dstack([IMAGE[..., :2] - 0.5, np.ones((16, 16))]))
    options = {"normal_strength": 0.5, "flip_green": flip_green}
    material = Material.classic(normal_map=Texture(tilts / 2 + 0.5), **options)
    found = render(square(), ABOVE, "normal", material=material).normal
    assert np.allclose(found, unit(tilts * [0.5, -0.5 if flip_green else 0.5, 1]))


def test_a_bump_map_tilts_normals_by_its_slope_in_the_world():
    v, u = (np.indices((16, 16)) + 0.5) / 16
    material = Material.classic(bump_map=Texture(u + 2 * v), bump_strength=0.3)
    found = render(square(), ABOVE, "normal", material=material).normal
    assert np.allclose(found[2:-2, 2:-2], unit(np.array([-0.3 / 2, 0.3, 1])))


def test_clear_surfaces_are_composited_in_depth_order():
    graph = SceneGraph()
    for name, height, color, opacity in (("mid", 1, (0, 1, 0), 0.25), ("top", 2, (1, 0, 0), 0.5)):
        material = Material.classic(color, opacity=opacity)
        graph.add_mesh(name, square(3), material, transform=translation((0, 0, height)))
    drawn = render(graph, ABOVE, lights=AMBIENT, background=(0, 0, 1))
    assert np.allclose(drawn.color, [0.5, 0.125, 0.375])
    assert np.allclose(drawn.mask, 0.625)
    assert np.allclose(render(graph, ABOVE, "mask", layers=1).mask, 0.5)

    cut = Material.classic(opacity=Texture(IMAGE, channels=0), alpha_cutoff=0.4)
    found = render(square(), ABOVE, "mask", material=cut).mask
    assert np.array_equal(found, IMAGE[..., 0] >= 0.4)


@pytest.mark.parametrize("edges", ["antialias", "gradient"])
def test_a_mask_has_the_gradient_of_its_area(edges):
    def mask(vertices):
        return render(square().with_vertices(vertices), ABOVE, "mask", edges=edges).mask

    found, pullback = rg.vjp(mask, square().vertices * [0.53, 0.5, 1])
    assert found.sum() == pytest.approx(8 * (8.48 if edges == "antialias" else 8))
    assert pullback(np.ones_like(found)).vertices[1:3, 0].sum() == pytest.approx(64)


def test_a_seam_is_not_an_outline():
    whole = rg.shapes.icosphere(2, dtype=np.float64)
    soup = rg.Mesh(whole.vertices[whole.faces].reshape(-1, 3), np.arange(960).reshape(-1, 3))
    assert np.array_equal(*(render(mesh, CAMERA, "mask").mask for mesh in (whole, soup)))


def test_supersampling_averages_color_and_leaves_the_rest():
    graph = still_life()
    fine = sharp(
        graph, rg.Camera.look_at(np.array([3.0, -4, 3]), (0, 0, 0.2), size=(108, 144), fov_y=0.6)
    )
    drawn, plain = (render(graph, CAMERA, EVERYTHING, supersample=k, edges="none") for k in (3, 1))
    assert np.allclose(drawn.color, fine.reshape(36, 3, 48, 3, 4).mean((1, 3)))
    for name in EVERYTHING[2:]:
        assert np.array_equal(getattr(drawn, name), getattr(plain, name)), name


def test_frames_and_cameras_give_batches():
    lifts = np.array([[0, 0, 0.8], [0.5, 0.3, 1.2]])
    cameras = frame_scene(still_life(lift=lifts), SIZE, azimuth=np.array([0.3, 2]))
    for moving, camera in ((True, cameras), (True, cameras[0]), (False, cameras)):
        graph = still_life(lift=lifts if moving else lifts[0])
        found = render(graph, camera, ("color", "object"), shadows=True)
        for k in range(2):
            own = still_life(lift=lifts[k * moving]), camera[k] if camera.batch_shape else camera
            alone = render(*own, ("color", "object"), shadows=True)
            assert np.allclose(found.color[k], alone.color)
            assert np.array_equal(found.object[k], alone.object)


def test_custom_code_gets_textures_and_shadows():
    def lambert(normal, view, direction, albedo):
        return albedo / np.pi + 0 * normal

    custom, plain = (
        Material.custom(lambert, {"albedo": Texture(IMAGE)}),
        Material.classic(Texture(IMAGE)),
    )
    assert np.allclose(*(sharp(still_life(floor=own), shadows=True) for own in (custom, plain)))
    bulb = CustomLight(lambda points: sample_light(LIGHTS[0], points))
    graph = still_life(floor=plain)
    assert np.allclose(sharp(graph, lights=bulb), sharp(graph, lights=LIGHTS[0]))


def test_gradients_match_differences():
    def draw(vertices, image, roughness, heights, position, tilts):
        maps = {"normal_map": Texture(tilts), "bump_map": Texture(heights)}
        material = Material.metallic_roughness(Texture(image), 0.3, roughness, **maps)
        mesh = square().with_vertices(vertices)
        return sharp(mesh, material=material, lights=[PointLight(position, 20.0), AMBIENT])

    random = np.random.default_rng(1)
    given = {
        "vertices": square().vertices + random.uniform(-0.2, 0.2, (4, 3)),
        "image": IMAGE[:4, :4],
        "roughness": np.array(0.4),
        "heights": IMAGE[:4, :4, 0] / 9,
        "position": np.array([1.0, 2, 3]),
        "tilts": 0.5 + IMAGE[:4, :4] * [0.1, 0.1, 0.5],
    }
    weights = random.normal(size=(*SIZE, 4))
    gradients = rg.vjp(draw, **given)[1](weights)
    for name, array in given.items():
        step = random.normal(size=array.shape)
        ahead, behind = (draw(**given | {name: array + h * step}) for h in (1e-7, -1e-7))
        expected = np.sum(weights * (ahead - behind)) / 2e-7
        assert np.sum(gradients[name] * step) == pytest.approx(expected, 1e-4), name


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_degenerate_surfaces_give_finite_pictures_and_gradients(dtype):
    def draw(vertices, uv, normals, image, position):
        graph = SceneGraph()
        material = Material.principled(
            Texture(image), 0.0, normal_map=Texture(image), bump_map=Texture(image)
        )
        mesh = rg.Mesh(vertices, [[0, 1, 2], [0, 2, 3], [0, 0, 1]])
        graph.add_mesh("square", mesh, material, attributes={"uv": uv, "normals": normals})
        return render(graph, ABOVE, "color", lights=PointLight(position), shadows=True).color

    on_a_pixel = np.array([1 / 16, 1 / 16, 0])
    for uv in (square().uv, np.zeros((4, 2))):
        given = square().vertices, uv, np.zeros((4, 3)), np.full((2, 2, 3), 0.5), on_a_pixel
        image, pullback = rg.vjp(draw, *(own.astype(dtype) for own in given))
        assert np.isfinite(image).all()
        assert (image[..., 3] == 1).all()
        assert all(np.isfinite(own).all() for own in pullback(np.ones_like(image)).values())


@pytest.mark.parametrize("scale", [1e-4, 1, 1e5])
def test_any_model_is_framed_and_lit(scale):
    torus = rg.shapes.torus()
    model = torus.with_vertices(scale * (torus.vertices + 7))
    drawn = render(model, frame_scene(model, (40, 60)), shadows=True)
    assert not drawn.mask[[0, -1]].any()
    assert not drawn.mask[:, [0, -1]].any()
    assert drawn.mask.any(0).mean() > 0.8
    assert 0.3 < drawn.color[drawn.mask == 1, :3].mean() < 0.8


def test_an_empty_scene_shows_the_background():
    drawn = render(SceneGraph(), CAMERA, EVERYTHING, background=(0.1, 0.2, 0.3), shadows=True)
    assert np.allclose(drawn.color, [0.1, 0.2, 0.3])
    assert (drawn.face == -1).all()
    with pytest.raises(ValueError, match="background must have 3 or 4 channels"):
        render(SceneGraph(), CAMERA, background=(0.5,))


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (still_life(floor=None), {}, "'floor' has faces with no material"),
        (still_life(), {"outputs": ["colour"]}, "no output 'colour'"),
        (still_life(), {"camera": "eye"}, "no camera named 'eye'"),
        (still_life(), {"supersample": 0}, "supersample must be"),
        (still_life(), {"edges": "soft"}, "edges must be"),
        (still_life(), {"material": MATTE}, "for a single mesh"),
        (still_life(Material.principled((1, 2))), {}, "albedo of material 0 of 'ball'"),
        (still_life(Material.classic(Texture(IMAGE, "uv1"))), {}, "of 'ball'.*'uv1'"),
    ],
)
def test_bad_input_is_named(graph, options, message):
    with pytest.raises(ValueError, match=message):
        render(graph, **{"camera": CAMERA} | options)

import pickle

import numpy as np
import pytest
from helpers import affine, bumpy, random_rays, translation, unit
from numpy.testing import assert_allclose, assert_array_equal

import raygrad as rg
from raygrad.render import Material, PointLight, SceneGraph

TORUS = bumpy(rg.shapes.torus(4, 5, dtype=np.float64))
BOX = rg.shapes.box(dtype=np.float64)
MIRROR = affine(7) @ np.diag([-1.0, 1, 1, 1])


def random_graph(seed, frames):
    """A graph, and by name each object's world matrices and each mesh's vertices and colors."""
    random, graph, world, truth = np.random.default_rng(seed), SceneGraph(), {None: np.eye(4)}, {}
    adds = []
    for k in range(7):
        name, parent = f"n{k}", list(world)[random.integers(len(world))]
        options = [None, affine(seed + k), MIRROR, [affine(k + b) for b in range(frames)]]
        transform = options[random.integers(4)]
        world[name] = world[parent] @ (np.eye(4) if transform is None else np.array(transform))
        own = affine(k + 20) if k == 3 else None
        base = [TORUS, BOX][random.integers(2)]
        mesh = rg.Mesh(base.vertices, base.faces, to_world=own, use_face_normals=base is BOX)
        vertices = base.vertices + random.normal(0, 0.02, (frames, *base.vertices.shape))
        vertices = vertices if random.random() < 0.4 else None
        count, faces = len(base.vertices), len(base.faces)
        domain = ["constant", "face", "vertex", "corner", "indexed", None][random.integers(6)]
        lead = (frames,) * random.integers(2)
        rows = {"constant": (), "face": (faces,), "vertex": (count,), "corner": (faces, 3)}
        values, index = random.random((*lead, *rows.get(domain, (5,)), 3)), base.faces % 5
        corners = {
            "constant": lambda v: v[..., None, None, :],
            "face": lambda v: v[..., None, :],
            "vertex": lambda v, base=base: v[..., base.faces, :],
            "corner": lambda v: v,
            "indexed": lambda v, index=index: v[..., index, :],
            None: lambda v: 0.0,
        }[domain](values)
        given = {"color": (values, index if domain == "indexed" else domain)} if domain else {}
        more = {"parent": parent, "transform": transform, "attributes": given, "vertices": vertices}
        adds.append((name, mesh, more))
        matrix = world[name] @ (np.eye(4) if own is None else own)
        points = base.vertices if vertices is None else vertices
        points = points @ matrix[..., :3, :3].swapaxes(-1, -2) + matrix[..., None, :3, 3]
        truth[name] = (points, corners, domain is not None)
    for k in random.permutation(7):
        graph.add_mesh(adds[k][0], adds[k][1], **adds[k][2])
    graph.add_rig("clock", transform=[np.eye(4)] * frames)
    return graph, world, truth


def with_live_arrays(graph, seed):
    torch = pytest.importorskip("torch")
    random = np.random.default_rng(seed)
    return graph._replace_arrays(lambda _, a: torch.tensor(a) if random.random() < 0.5 else a)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_flatten_matches_each_object_placed_by_itself(seed, live):
    frames = 1 + seed % 3
    graph, world, truth = random_graph(seed, frames)
    flat = (with_live_arrays(graph, seed) if live else graph).flatten()
    assert flat.frames == frames
    vertices = np.asarray(flat.vertices)
    normals, colors = (flat.attributes[name] for name in ("normals", "color"))
    assert_array_equal(flat.face_offsets[1:], flat.object_face_offsets[:, -1])
    assert_array_equal(flat.vertex_offsets[:-1], flat.object_vertex_offsets[:, 0])
    assert (len(vertices), len(flat.faces)) == (flat.vertex_offsets[-1], flat.face_offsets[-1])
    for frame, (number, name) in ((b, o) for b in range(frames) for o in enumerate(flat.objects)):
        mesh, (points, corners, has_color) = graph[name].mesh, truth[name]
        own = slice(*flat.object_face_offsets[frame, number : number + 2])
        points = np.broadcast_to(points, (frames, *mesh.vertices.shape))[frame]
        assert_allclose(vertices[flat.faces[own]], points[mesh.faces], atol=1e-12)
        assert_allclose(flat.world[name], np.broadcast_to(world[name], (frames, 4, 4)), atol=1e-12)
        assert (flat.face_object[own] == number).all()
        corners = np.broadcast_to(corners, (frames, len(mesh.faces), 3, 3))[frame]
        assert_array_equal(colors.corners[own], corners)
        assert (colors.present[own] == has_color).all()
        expected = rg.mesh.vertex_normals(rg.Mesh(points, mesh.faces))[mesh.faces]
        assert_allclose(normals.corners[own], expected * (not mesh.use_face_normals), atol=1e-12)


def test_authored_frames_follow_a_mirror():
    random = np.random.default_rng(0)
    normals = unit(random.normal(size=(8, 3)))
    along = unit(np.cross(normals, random.normal(size=(8, 3))))
    signs = random.choice([-1.0, 1.0], (8, 1))
    graph = SceneGraph()
    given = {"normals": 3 * normals, "tangents": np.hstack([along, signs])}
    graph.add_mesh("box", BOX, transform=MIRROR, attributes=given)
    n, t = (graph.flatten().attributes[name].values for name in given)
    linear = MIRROR[:3, :3]
    assert_allclose(n, -unit(normals @ np.linalg.inv(linear)))
    assert_allclose(t[:, :3], unit(along @ linear.T))
    mirrored = (signs * np.cross(normals, along)) @ linear.T
    assert ((t[:, 3:] * np.cross(n, t[:, :3]) * mirrored).sum(1) > 0).all()


def test_materials_go_by_name_by_object_and_by_face():
    red, blue, gold = (Material.classic(k) for k in (0.1, 0.2, 0.3))
    graph, quad = SceneGraph(), rg.shapes.quad()
    graph.add_mesh("a", quad, "gold")
    graph.add_mesh("b", quad, [red, "gold"])
    graph.add_mesh("c", quad)
    graph.add_mesh("d", quad, [blue, red], face_material=[-1, 1])
    graph.add_mesh("e", quad, [None, blue])
    graph.add_material("gold", gold)
    flat = graph.flatten()
    found = [None if k < 0 else flat.materials[k] for k in flat.face_material]
    assert found == [gold, gold, red, gold, None, None, None, red, None, blue]
    assert len(flat.materials) == 3
    graph.update("gold", material=blue)
    graph.update("c", material="gold")
    flat = graph.flatten()
    assert flat.materials[flat.face_material[4]] is blue


def test_lights_and_cameras_follow_their_parents():
    graph, lamp = SceneGraph(), PointLight()
    camera = rg.Camera.look_at([3, 0, 1], [0, 0, 0])
    graph.add_light("fixed", lamp)
    graph.add_light("carried", lamp, parent="arm", transform=affine(1))
    graph.add_camera("eye", camera, parent="arm")
    graph.add_rig("arm", transform=affine(2))
    flat = graph.flatten()
    assert flat.lights[0] == (lamp, None)
    assert_allclose(flat.lights[1][1], [affine(2) @ affine(1)], atol=1e-6)
    assert_allclose(flat.cameras["eye"].pose, affine(2) @ camera.pose, atol=1e-6)
    assert flat.vertices.shape == flat.faces.shape == (0, 3)
    graph.update("arm", transform=[affine(2), affine(3)])
    assert graph.flatten().cameras["eye"].batch_shape == (2,)


def library_calls(monkeypatch, function):
    calls, run = [], rg._core.run

    def counted(*arguments):
        result = run(*arguments)
        calls.extend([arguments[0]] * (result is not None))
        return result

    with monkeypatch.context() as patch:
        patch.setattr(rg._core, "run", counted)
        function()
    return len(calls)


def test_flatten_repeats_nothing_that_cannot_have_changed(monkeypatch):
    torch = pytest.importorskip("torch")
    graph = SceneGraph()
    graph.add_mesh("only", TORUS)
    first = graph.flatten()
    assert first.vertices is TORUS.vertices
    assert first.faces is TORUS.faces
    anew = SceneGraph()
    anew.add_mesh("only", TORUS)
    assert library_calls(monkeypatch, anew.flatten) == 0

    counts = []
    for size in (2, 20):
        graph, moves = SceneGraph(), [torch.eye(4, dtype=torch.float64) for _ in range(size)]
        for k, move in enumerate(moves):
            mesh = TORUS.with_vertices(torch.tensor(TORUS.vertices)) if k % 2 else TORUS
            graph.add_mesh(f"m{k}", mesh, transform=move)
        before = graph.flatten()
        counts.append(library_calls(monkeypatch, graph.flatten))
        moves[0][0, 3] = 5
        assert_allclose((graph.flatten().vertices - before.vertices)[0], [5, 0, 0])
        graph.update("m1", transform=affine(0))
        assert graph.flatten().faces is before.faces
    assert counts[0] == counts[1] <= 5


def test_numpy_derivatives_take_a_graph_and_match_differences():
    graph = SceneGraph()
    graph.add_rig("arm", transform=affine(1))
    graph.add_mesh("ring", TORUS, parent="arm", transform=MIRROR, attributes={"heat": [2.0]})
    flat, pullback = rg.vjp(graph.flatten)
    weights = np.random.default_rng(0).normal(size=(2, *flat.vertices.shape))
    gradients = pullback(vertices=weights[0], normals=weights[1], heat=[[3.0]])
    assert_array_equal(gradients["ring.heat"], [3])

    def loss(step):
        moved = graph.copy()
        moved.update("arm", transform=affine(1) + step * (affine(4) - np.eye(4)))
        flat = moved.flatten()
        return (weights * [flat.vertices, flat.attributes["normals"].values]).sum()

    found = (gradients["arm.transform"] * (affine(4) - np.eye(4))).sum()
    assert found == pytest.approx((loss(1e-6) - loss(-1e-6)) / 2e-6, rel=1e-6)


def test_a_graph_is_a_pytree_and_pickles():
    jax = pytest.importorskip("jax")
    graph = SceneGraph()
    graph.add_mesh("box", rg.shapes.box(), Material.classic(), transform=translation((1, 0, 0)))
    gradient = jax.jit(jax.grad(lambda g: g.flatten().vertices.sum()))(graph)
    assert_array_equal(gradient["box"].transform[:, 3], [8, 8, 8, 0])
    restored = pickle.loads(pickle.dumps(graph))
    assert_array_equal(restored.flatten().vertices, graph.flatten().vertices)


@pytest.mark.parametrize("seed", range(3))
def test_to_scene_has_the_faces_of_its_frame(seed):
    graph = random_graph(seed, 2)[0]
    graph.add_mesh("twin", graph["n3"].mesh, parent="n1", transform=affine(9))
    flat, ray = graph.flatten(), random_rays(200)
    faces = flat.faces[flat.face_offsets[1] :]
    expected = rg.Scene(rg.Mesh(flat.vertices, faces)).intersect(ray)
    geometry = graph.to_scene(frame=1).global_geometry()
    assert_allclose(geometry.vertices[geometry.faces], flat.vertices[faces], atol=1e-12)
    assert_allclose(graph.to_scene(frame=1).intersect(ray).t, expected.t, rtol=1e-9)


def test_a_deep_chain_in_reverse_order():
    graph, depth = SceneGraph(), 1500
    for k in reversed(range(depth)):
        graph.add_rig(f"r{k}", parent=f"r{k - 1}" if k else None, transform=translation((1, 0, 0)))
    assert graph.flatten().world[f"r{depth - 1}"][0, 0, 3] == depth


def bad_graphs():
    def mesh(**options):
        return lambda g: g.add_mesh("bad", BOX, **options)

    yield lambda g: g.add_rig("box"), "already has an object named 'box'"
    yield mesh(parent="nobody"), "parent of 'bad', 'nobody', is not in the scene"
    yield mesh(parent="paint"), "'paint', is a material"
    yield mesh(material="rust"), "material of 'bad', 'rust', is not in the scene"
    yield mesh(material=["paint"] * 5), "'bad': there are 5 materials for 12 faces"
    yield mesh(material=3), "'bad': material must be"
    yield mesh(material=["paint"], face_material=[1] * 12), "'bad': face_material"
    yield mesh(parent="bad"), "'bad' is its own ancestor"
    yield lambda g: (mesh(parent="box")(g), g.update("box", parent="bad")), "'box' -> 'bad'"
    yield mesh(transform=np.diag([1.0, 0, 1, 1])), "'bad': transform is singular"
    yield mesh(transform=translation((1, 2, 3)).T), "'bad': the last row"
    yield mesh(transform=np.eye(3)), r"'bad': transform must be \[4, 4\]"
    yield mesh(transform=[np.eye(4)] * 3), "transform of 'bad' has 3 frames, but .*'box' has 2"
    yield mesh(vertices=np.zeros((2, 7, 3))), "'bad': vertices must be"
    yield mesh(attributes={"color": np.ones((7, 3))}), "'bad': attribute 'color': shape"
    yield mesh(attributes={"uv": np.ones((8, 3))}), "must have 2 channels"
    yield mesh(attributes={"heat": np.ones(2)}), "'heat' of 'bad' has 2 channels"
    yield mesh(attributes={"heat": (np.ones((3, 1)), BOX.faces)}), "out of range"
    yield lambda g: g.update("box", colour=1), "'box': it has no colour"
    yield lambda g: g.to_scene(frame=2), "no frame 2"


@pytest.mark.parametrize(("spoil", "words"), list(bad_graphs()))
def test_errors_name_the_object(spoil, words):
    graph = SceneGraph()
    graph.add_mesh("box", BOX, transform=[np.eye(4)] * 2, attributes={"heat": [1.0]})
    graph.add_material("paint", Material.classic())
    with pytest.raises((ValueError, TypeError), match=words):
        (spoil(graph), graph.flatten())

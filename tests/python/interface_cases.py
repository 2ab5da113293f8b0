"""Small uses of the whole public interface, as functions of named arrays of any kind."""

import dataclasses
import importlib
from pathlib import Path

import numpy as np
from helpers import affine, bumpy, random_rays

import raygrad as rg
from raygrad import _arrays, _boundary, _complex

precision_of = _boundary.traceable(_arrays.precision_of)
as_pairs = _boundary.traceable(_complex.as_pairs)

CASES = {}
#: No trace has them.
NEED_VALUES = ("welds_and_masks", "pairs_in_balls", "an_opengl_projection", "counted_diffraction")
NEED_VALUES += ("scattered_paths", "sound_in_rooms", "checked_and_counted")

_random = np.random.default_rng(0)
TORUS = bumpy(rg.shapes.torus(6, 8, 0.8, 0.4, dtype=np.float64))
BALL = rg.shapes.icosphere(1, 0.4)
SHEET = bumpy(rg.shapes.grid(3, 3, dtype=np.float64), amount=0.2)
RAY = random_rays(60)
SHIFT, DENTED, CHAINS = affine(2, (1, 0, 0)), bumpy(TORUS, 1), RAY.origins.reshape(20, 3, 3)
RAYS = {"origins": RAY.origins, "directions": RAY.directions}


def uniform(*shape, low=-1.0, high=1.0):
    return _random.uniform(low, high, shape)


def case(**inputs):
    def register(function):
        CASES[function.__name__] = function, inputs
        return function

    return register


def fields(**results):
    """Records, tuples and dictionaries as one flat dictionary of arrays."""
    flat = {}
    for name, value in results.items():
        if dataclasses.is_dataclass(value):
            value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        elif isinstance(value, tuple):
            value = dict(enumerate(value))
        if isinstance(value, dict):
            flat |= fields(**{f"{name}_{k}": v for k, v in value.items() if str(k)[0] != "_"})
        elif hasattr(value, "shape"):
            is_complex = "complex" in str(getattr(getattr(value, "value", value), "dtype", ""))
            flat[name] = as_pairs(value, name) if is_complex else value
    return flat


def torus_scene(vertices):
    return rg.Scene([TORUS.with_vertices(vertices), BALL])


@case(vertices=TORUS.vertices, uv=TORUS.uv, to_world=affine(0), right=affine(1), **RAYS)
def rays_on_meshes_and_instances(vertices, uv, to_world, right, origins, directions):
    scene = rg.Scene([BALL, rg.Mesh(vertices, TORUS.faces, uv, TORUS.face_uv, to_world=to_world)])
    scene.append_mesh_transform(1, right, side="right")
    scene.add_instance(0, SHIFT)
    ray = rg.Ray(origins, directions, tmax=1.5)
    return fields(hit=scene.intersect(ray), blocked=scene.shadow_test(ray))


@case(**RAYS, active=uniform(60) > -0.5)
def rays_on_a_numpy_scene(origins, directions, active):
    scene = rg.Scene(TORUS)
    hit = scene.intersect(rg.Ray(origins, directions), active)
    return fields(t=hit.t, spawned=scene.spawn(hit, [0.1, 0.2, 1]))


@case(vertices=TORUS.vertices)
def numpy_rays_after_an_update(vertices):
    scene = rg.Scene([DENTED, BALL])
    scene.build()
    scene.update_mesh_vertices(0, vertices)
    return fields(hit=scene.intersect(RAY), world=scene.global_geometry())


@case(vertices=TORUS.vertices, start=uniform(40, 3), end=uniform(40, 3))
def visibility(vertices, start, end):
    scene = torus_scene(vertices)
    return fields(
        seen=scene.visible(start, end, [[3, 70]], blocker=True),
        pair=scene.visible_pair(start, end, [0, 0, 2]),
        chain=scene.visible_chain(CHAINS),
        edge=scene.visible_edge(start, end, [0, 0, 1], 0, 0.5),
        crossed=scene.penetrate(start, end, 3),
    )


@case(vertices=TORUS.vertices, points=uniform(30, 3))
def nearest_edges(vertices, points):
    scene = torus_scene(vertices)
    return fields(one=scene.nearest_edge(points), some=scene.nearest_edges(RAY, 3))


@case(vertices=SHEET.vertices, ids=np.array([4, 0, 9]))
def edge_tables(vertices, ids):
    scene = rg.Scene(SHEET.with_vertices(vertices))
    return fields(
        info=scene.edge_info(),
        topology=scene.edge_topology(),
        mask=scene.edge_mask(),
        of_faces=scene.triangle_edge_indices(ids),
        of_edges=scene.edge_adjacent_faces(ids),
    )


@case(vertices=SHEET.vertices, points=uniform(30, 3))
def proximity(vertices, points):
    scene = rg.Scene([SHEET.with_vertices(vertices), BALL])
    return fields(signed=scene.signed_distance(points), winding=scene.winding_number(points))


@case(vertices=TORUS.vertices, eye=np.array([3.0, 1, 2]), points=uniform(4, 3) + 1.5)
def edge_samples(vertices, eye, points):
    scene, camera = torus_scene(vertices), rg.Camera.look_at(eye, [0, 0, 0], size=(8, 8))
    return fields(
        primary=scene.sample_primary_edges(camera, 40, seed=1),
        secondary=scene.sample_secondary_edges(points, 10, seed=2),
    )


@case(vertices=TORUS.vertices, faces=TORUS.faces.astype(np.int64))
def meshes(vertices, faces):
    mesh = rg.Mesh(vertices, faces)
    return fields(loss=rg.mesh.laplacian(mesh), vectors=rg.mesh.laplacian_vectors(mesh))


@case(vertices=TORUS.vertices, faces=TORUS.faces.astype(np.int64), points=uniform(30, 3))
def welds_and_masks(vertices, faces, points):
    scene = rg.Scene([rg.mesh.weld(rg.Mesh(vertices, faces)), BALL])
    scene.add_mesh(rg.Mesh(vertices, faces[:9], weld_edges=True))
    scene.set_edge_mask(np.arange(scene.edge_offsets[-1]) % 3 > 0)
    topology, wedges = rg.mesh.build_edge_topology(faces), scene.wedge_topology()
    return fields(edge=scene.nearest_edge(points), topology=topology, wedges=wedges)


@case(vector=uniform(2, 5, 3))
def rotations(vector):
    angles = rg.animate.convert_rotation(rg.animate.rodrigues(vector), "matrix", "xyz")
    return fields(angles=rg.animate.convert_rotation(angles, "xyz", "ZYX"))


@case(eye=uniform(3) + 3, fov_y=np.array(0.7), points=uniform(2, 9, 3))
def batches_of_cameras(eye, fov_y, points):
    first = rg.Camera.look_at(eye, [0, 0, 0], fov_y=fov_y, size=(6, 4))
    other = rg.Camera.look_at([0, 3, 1], [0, 0, 0], size=(6, 4), dtype=first.dtype)
    both = rg.Camera.stack([first, other]).resize((3, 2)).crop(1, 0, (2, 2))
    return fields(image=both.project(points), rays=both.rays())


@case(points=uniform(9, 3), depth=uniform(6, 4) + 2)
def a_numpy_camera(points, depth):
    camera = rg.Camera.look_at([0, 3, 1], [0, 0, 0], size=(6, 4), dtype=precision_of(depth, ""))
    return fields(clip=camera.to_clip(points), lifted=camera.unproject(depth))


@case(
    rotation=rg.animate.rodrigues(uniform(3)),
    translation=uniform(3),
    matrix=np.array([[5.0, 0, 2], [0, 6, 3], [0, 0, 1]]),
    distortion=uniform(5) / 50,
)
def camera_conventions(rotation, translation, matrix, distortion):
    camera = rg.Camera.from_opencv(rotation, translation, matrix, (6, 4))
    again = rg.Camera.from_pytorch3d(**camera.to_pytorch3d())
    bent = rg.Camera(again.pose, again.intrinsics, (6, 4), distortion=distortion)
    return fields(rays=bent.rays())


@case(eye=uniform(3) + 3, fov_y=np.array(0.7))
def an_opengl_projection(eye, fov_y):
    camera = rg.Camera.look_at(eye, [0, 0, 0], fov_y=fov_y, size=(6, 4))
    return fields(rays=rg.Camera.from_opengl(**camera.to_opengl()).rays())


@case(query=uniform(20, 3), reference=uniform(90, 3))
def pairs_in_balls(query, reference):
    return fields(pairs=rg.points.ball_pairs(query, rg.points.Index(reference), 0.5))


@case(query=uniform(20, 3), reference=uniform(90, 3), start=np.array(7))
def neighbors(query, reference, start):
    index = rg.points.Index(reference)
    return fields(
        nearest=rg.points.knn(query, reference, 4),
        spread=rg.points.farthest_points(index, 6, start=start),
    )


@case(query=uniform(2, 7, 3), reference=uniform(2, 30, 3), lengths=np.array([30, 11]))
def padded_neighbors(query, reference, lengths):
    options = {"lengths": lengths, "query_lengths": [3, 7]}
    return fields(ball=rg.points.ball_query(query, reference, 0.8, 3, **options))


_OTHER_POINTS = uniform(25, 2)


@case(query=uniform(9, 2), starts=np.array([0, 4, 9]), first=uniform(12, 2))
def listed_neighbors(query, starts, first):
    index = rg.points.Index([_OTHER_POINTS[:12], _OTHER_POINTS])
    before = rg.points.knn(query, index, 2, query_offsets=starts)
    index.update([first, _OTHER_POINTS])
    return fields(before=before, after=rg.points.knn(query, index, 2, query_offsets=starts))


@case(query=uniform(9, 2))
def neighbors_among_numpy_points(query):
    return fields(nearest=rg.points.knn(query, _OTHER_POINTS.astype(precision_of(query, "")), 2))


_AXES = np.meshgrid(*[np.linspace(-1, 1, 6)] * 3, indexing="ij")
FIELD = np.linalg.norm(_AXES, axis=0) - 0.7


@case(values=np.stack([FIELD, FIELD + 0.1]), position=uniform(2, 3) / 2, **RAYS)
def grids(values, position, origins, directions):
    grid = rg.SdfGrid(values, position, scale=(2, 2, 2))
    hit = rg.sdf_intersect(grid, origins, directions)
    return fields(hit=hit, seen=grid.visible(origins, [0, 0, 3]))


DISCS = {
    "centers": uniform(25, 3),
    "tangent_u": uniform(25, 3) / 4,
    "tangent_v": uniform(25, 3) / 4,
}


@case(**DISCS, opacity=uniform(25, low=0.2), colors=uniform(25, 4, 3), **RAYS)
def surfels(centers, tangent_u, tangent_v, opacity, colors, origins, directions):
    cloud = rg.SurfelCloud(centers, tangent_u, tangent_v, colors=colors)
    cloud, ray = cloud.with_arrays(opacity=opacity), rg.Ray(origins, directions)
    return fields(
        hit=cloud.intersect(ray),
        picture=cloud.render(ray, background=[0.1, 0.2, 0.3], normal=True),
        blocked=cloud.shadow_test(ray),
        seen=cloud.visible(origins, [0, 0, 3]),
    )


@case(**RAYS)
def rays_on_numpy_surfels(origins, directions):
    cloud = rg.SurfelCloud(**DISCS, colors=DISCS["centers"])
    return fields(picture=cloud.render(rg.Ray(origins, directions)))


@case(vertices=TORUS.vertices, values=FIELD, centers=DISCS["centers"])
def mixed_scenes(vertices, values, centers):
    cloud = rg.SurfelCloud(centers, DISCS["tangent_u"], DISCS["tangent_v"])
    grid = rg.SdfGrid(values, (0, 0, 1), scale=(2, 2, 2))
    scene = rg.MixedScene(torus_scene(vertices), grid, cloud)
    return fields(
        hit=scene.intersect(RAY),
        blocked=scene.shadow_test(RAY),
        seen=scene.visible(RAY.origins, [0, 0, 3]),
        through=scene.transmittance(RAY, truncated=True),
    )


for _path in sorted(Path(__file__).with_name("wave_cases").glob("*.py")):
    importlib.import_module(f"wave_cases.{_path.stem}")

"""Every query that takes all of `rg.Controls`, on [3, 20] rows of any kind of array."""

from functools import partial

import numpy as np
from interface_cases import BALL, DISCS, FIELD, RAY, TORUS, fields

import raygrad as rg

ROWS = 60
WITHOUT_ROWS = ("global_geometry", "edge_info", "pixel_grid", "skip_self", "strict")


def queries(put=np.array):
    """By name, as functions of the keywords alone."""
    start, step = (put(a.reshape(3, 20, 3)) for a in (RAY.origins, RAY.directions))
    near = put(RAY.origins.reshape(3, 20, 3) / 2)
    ray, ids = rg.Ray(start, step, tmax=1.5), put(np.arange(ROWS).reshape(3, 20))
    scene = rg.Scene([TORUS.with_vertices(put(TORUS.vertices)), BALL])
    scene.set_edge_mask(np.arange(scene.edge_offsets[-1]) % 3 > 0)
    grid = rg.SdfGrid(put(FIELD), scale=(2, 2, 2))
    cloud = rg.SurfelCloud(*map(put, DISCS.values()), colors=put(np.ones((25, 4, 3)) / 3))
    camera = rg.Camera.look_at([0, 3, 1], [0, 0, 0], size=(3, 20), dtype=np.float64)
    pixels, depth = put(RAY.origins[:, :2].reshape(3, 20, 2)), put(np.full((3, 20), 2.0))
    index, above = rg.points.Index(put(TORUS.vertices)), [[[0, 0, 2]]]
    chains = put(np.stack([RAY.origins, RAY.directions, -RAY.origins], 1).reshape(3, 20, 3, 3))
    return {
        "intersect": partial(scene.intersect, ray),
        "few_fields": partial(scene.intersect, ray, flags=rg.RayFlags.UV),
        "shadow_test": partial(scene.shadow_test, rg.Ray(above, step)),
        "spawn": partial(scene.spawn, scene.intersect(ray), step),
        "visible": partial(scene.visible, start, near, [[3, 70]]),
        "blocker": partial(scene.visible, start, above, blocker=True),
        "visible_pair": partial(scene.visible_pair, start, near, above),
        "visible_chain": partial(scene.visible_chain, chains),
        "visible_edge": partial(scene.visible_edge, start, near, [0, 0, 1], 0, 0.5, [0.1, 0.9]),
        "penetrate": partial(scene.penetrate, start, step, 2),
        "strict": partial(scene.penetrate, start, step, 2, strict=True),
        "closest_point": partial(scene.closest_point, start),
        "signed_distance": partial(scene.signed_distance, near),
        "winding_number": partial(scene.winding_number, near),
        "nearest_edge": partial(scene.nearest_edge, start),
        "nearest_edges": partial(scene.nearest_edges, ray, 3),
        "triangle_edge_indices": partial(scene.triangle_edge_indices, ids),
        "edge_adjacent_faces": partial(scene.edge_adjacent_faces, ids),
        "global_geometry": scene.global_geometry,
        "edge_info": scene.edge_info,
        "sdf_intersect": partial(rg.sdf_intersect, grid, start, step),
        "sdf_visible": partial(grid.visible, start, above),
        "surfel_intersect": partial(cloud.intersect, ray),
        "surfel_shadow_test": partial(cloud.shadow_test, ray),
        "surfel_visible": partial(cloud.visible, start, above),
        "transmittance": partial(cloud.transmittance, ray),
        "composite_alpha": partial(cloud.composite_alpha, ray),
        "render": partial(cloud.render, ray, background=[0.1, 0.2, 0.3], normal=True),
        "project": partial(camera.project, start),
        "to_clip": partial(camera.to_clip, start),
        "rays": partial(camera.rays, pixels),
        "pixel_grid": partial(camera.unproject, depth),
        "unproject_points": partial(camera.unproject_points, pixels, depth),
        "knn": partial(rg.points.knn, start, index, 3),
        "skip_self": partial(rg.points.knn, put(TORUS.vertices), index, 3, skip_self=True),
        "ball_query": partial(rg.points.ball_query, near, put(TORUS.vertices), 0.7, 3),
        "rodrigues": partial(rg.animate.rodrigues, start),
    }


def with_rows(cases):
    return {name: query for name, query in cases.items() if name not in WITHOUT_ROWS}


def bits(result, get=np.asarray):
    arrays = {name: get(array) for name, array in fields(result=result).items()}
    assert arrays
    return {name: (a.dtype, a.shape, a.tobytes()) for name, a in arrays.items()}


def spoil(result, get=np.asarray, assign=np.copyto):
    for array in fields(result=result).values():
        held = get(array)
        assign(array, np.array(~held) if held.dtype == bool else np.full_like(held, 77))
    return result


def check_out_and_workspace(query, get=np.asarray, assign=np.copyto):
    expected, workspace = bits(query(), get), rg.workspace_for(query)
    for controls in ({}, {"workspace": workspace}):
        out = spoil(query(), get, assign)
        assert bits(out, get) != expected
        assert query(out=out, **controls) is out
        assert bits(out, get) == expected
    assert bits(query(workspace=workspace), get) == expected


def check_chunks(query, get=np.asarray, assign=np.copyto, **controls):
    whole, out, chunks = query(), spoil(query(), get, assign), []
    assert bits(query(chunk_rows=7, **controls), get) == bits(whole, get)
    assert query(chunk_rows=59, out=out, **controls) is out
    assert bits(out, get) == bits(whole, get)

    assert query(chunk_rows=25, on_chunk=lambda *chunk: chunks.append(chunk), **controls) is None
    assert [(first, type(part)) for first, part in chunks] == [
        (i, type(whole)) for i in (0, 25, 50)
    ]
    for name, array in fields(result=whole).items():
        pieces = [get(fields(result=part)[name]) for _, part in chunks]
        joined = np.concatenate(pieces) if array.shape else np.any(pieces)
        assert joined.tobytes() == get(array).tobytes(), name
        assert joined.shape[1:] == tuple(array.shape[2:])

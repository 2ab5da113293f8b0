"""The same jobs through each library, written as its users would write them.

Every method finishes its work before it returns. Inputs are converted to the library's own arrays
beforehand, and outputs stay in them.
"""

import ctypes.util
import os
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

import raygrad as rg


class NumPy:
    name = "NumPy"

    def __init__(self, frames: Sequence[rg.Mesh], ray: rg.Ray) -> None:
        self.scene, self.ray = rg.Scene(frames[0]), ray
        self.frames = cycle([frame.vertices for frame in frames])

    def update(self) -> None:
        self.scene.update_mesh_vertices(0, next(self.frames))

    def distance(self) -> Any:
        return self.scene.intersect(self.ray, flags=rg.RayFlags.NONE).t

    def all_fields(self) -> Any:
        return self.scene.intersect(self.ray).t

    def gradient(self) -> Any:
        _, pullback = rg.vjp(self.scene.intersect, self.ray, flags=rg.RayFlags.NONE, wrt="vertices")
        return pullback(t=1.0).vertices


class PyTorch(NumPy):
    name = "PyTorch"

    def __init__(self, frames: Sequence[rg.Mesh], ray: rg.Ray) -> None:
        import torch

        self.vertices = torch.tensor(frames[0].vertices)
        self.scene = rg.Scene(frames[0].with_vertices(self.vertices))
        self.ray = rg.Ray(torch.tensor(ray.origins), torch.tensor(ray.directions))
        self.frames = cycle([torch.tensor(frame.vertices) for frame in frames])
        self.ones = torch.ones(ray.origins.shape[:-1])

    def update(self) -> None:
        self.vertices.detach().copy_(next(self.frames))

    def gradient(self) -> Any:
        self.vertices.requires_grad_().grad = None
        self.distance().backward(self.ones)
        return self.vertices.grad


class Open3D:
    """It always computes every field, and has no update or gradient."""

    name = "Open3D"

    def __init__(self, frames: Sequence[rg.Mesh], ray: rg.Ray) -> None:
        import open3d

        self.make_scene, tensor = open3d.t.geometry.RaycastingScene, open3d.core.Tensor
        self.threads = rg.get_num_threads()
        self.frames = cycle([tensor(frame.vertices.copy()) for frame in frames])
        self.faces = tensor(frames[0].faces.astype(np.uint32))
        self.rays = tensor(np.hstack([ray.origins, ray.directions]))
        self.update()

    def update(self) -> None:
        self.scene = self.make_scene(self.threads)
        self.scene.add_triangles(next(self.frames), self.faces)

    def distance(self) -> Any:
        return self.scene.cast_rays(self.rays, self.threads)["t_hit"].numpy()

    all_fields = distance


class Mitsuba:
    name = "Mitsuba"

    def __init__(self, frames: Sequence[rg.Mesh], ray: rg.Ray) -> None:
        if library := next(
            filter(None, (ctypes.util.find_library(f"LLVM-{v}") for v in range(22, 14, -1))), None
        ):
            os.environ.setdefault("DRJIT_LIBLLVM_PATH", library)
        import drjit
        import mitsuba

        mitsuba.set_variant("llvm_ad_rgb")
        drjit.set_thread_count(rg.get_num_threads())
        self.dr, self.mi, first = drjit, mitsuba, frames[0]
        mesh = mitsuba.Mesh(
            "mesh",
            len(first.vertices),
            len(first.faces),
            has_vertex_normals=True,
            has_vertex_texcoords=first.uv is not None,
        )
        arrays = mitsuba.traverse(mesh)
        arrays["vertex_positions"] = first.vertices.ravel().copy()
        arrays["faces"] = first.faces.astype(np.uint32).ravel()
        if first.uv is not None:
            arrays["vertex_texcoords"] = first.uv.ravel().copy()
        arrays.update()
        self.scene = mitsuba.load_dict({"type": "scene", "mesh": mesh})
        self.parameters = mitsuba.traverse(self.scene)
        self.key = next(key for key in self.parameters.keys() if key.endswith("vertex_positions"))  # noqa: SIM118
        self.frames = cycle([mitsuba.Float(frame.vertices.ravel().copy()) for frame in frames])
        self.ray = mitsuba.Ray3f(
            mitsuba.Point3f(ray.origins.T.copy()), mitsuba.Vector3f(ray.directions.T.copy())
        )
        self.tracks = False

    def update(self) -> None:
        self.vertices = self.mi.Float(next(self.frames))
        self.dr.set_grad_enabled(self.vertices, self.tracks)
        self.parameters[self.key] = self.vertices
        self.parameters.update()

    def _finished(self, first: Any, *others: Any) -> Any:
        self.dr.eval(first, *others)
        self.dr.sync_thread()
        return first

    def distance(self) -> Any:
        hit = self.scene.ray_intersect_preliminary(self.ray)
        return self._finished(hit.t, hit.prim_index)

    def all_fields(self) -> Any:
        hit = self.scene.ray_intersect(self.ray)
        return self._finished(hit.t, hit.prim_index, hit.p, hit.n, hit.sh_frame.n, hit.uv)

    def gradient(self) -> Any:
        if not self.tracks:
            self.tracks = True
            self.update()
        self.dr.clear_grad(self.vertices)
        hit = self.scene.ray_intersect(self.ray, self.mi.RayFlags.Minimal, False)
        self.dr.backward(self.dr.select(hit.is_valid(), hit.t, 0))
        return self._finished(self.dr.grad(self.vertices))

"""The scene that users hold."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .. import _core
from .._arrays import FLOAT64, Array, Dtype, NumpyArray, host_copy, precision_of
from .._boundary import untraced
from .._operation import OPERATIONS, first_output
from .._places import device_name
from .._record import Parts
from ..frameworks import framework_of, tape
from ..mesh import Mesh
from ..streaming import Controls
from .devices import Devices
from .diffraction import DiffractionQueries
from .edge_sampling import EdgeSamplingQueries
from .edges import EdgeQueries
from .exact_paths import ExactPathQueries
from .held import Held, Transform, merged
from .paths import PathQueries
from .proximity import ProximityQueries
from .queries import ray_inputs
from .radio_maps import RadioMapQueries
from .records import Geometry, Hit, Ray, RayFlags
from .reflection_maps import ReflectionMapQueries
from .reflections import ReflectionQueries
from .replica import Shape
from .state import State
from .visibility import VisibilityQueries

if TYPE_CHECKING:
    from typing_extensions import Unpack

Side = Literal["left", "right"]

_INTERSECT, _SHADOW_TEST = OPERATIONS["intersect"], OPERATIONS["shadow_test"]
_FIELDS = {
    flags: _INTERSECT.mask(
        *("t", "shape_id", "prim_id", "global_prim_id", "valid"),
        *(("p", "barycentric", "geo_n") if flags & RayFlags.GEOMETRIC else ()),
        *(("n",) if flags & RayFlags.SHADING_N else ()),
        *(("uv",) if flags & RayFlags.UV else ()),
    )
    for flags in range(RayFlags.ALL + 1)
}


class Scene(
    DiffractionQueries,
    EdgeQueries,
    EdgeSamplingQueries,
    ExactPathQueries,
    PathQueries,
    ProximityQueries,
    RadioMapQueries,
    ReflectionMapQueries,
    ReflectionQueries,
    VisibilityQueries,
):
    """Meshes and their instances, ready for queries.

    A scene builds and syncs by itself, and never answers from stale geometry: it sees in-place
    changes to tensors at the next query. It is float64 if any mesh is, and transforms and rays are
    converted to its precision. Any thread may use it.

    Args:
        meshes: added in order.
        origin: a point subtracted from geometry and rays before the float32 search. Giving one
            makes the scene float64. Without it a float64 scene keeps one near its geometry.
        device: "cpu", or a CUDA device as a number, "cuda:n" or a framework's own object. By
            default a scene is where its arrays are, and one of NumPy arrays is wherever it is
            queried from.
        devices: several CUDA devices, each with a replica, which share the rows of large queries.
            Arrays and results are on the first. See docs/cuda.md.
        device_weights: each device's share of the rows; equal by default.
        min_rows_per_device: smaller queries stay on the first device.
    """

    __slots__ = ()

    def __init__(
        self,
        meshes: Iterable[Mesh] | Mesh = (),
        *,
        origin: Array | None = None,
        device: Any = None,
        devices: Iterable[Any] | None = None,
        device_weights: Sequence[float] | None = None,
        min_rows_per_device: int = 262144,
    ) -> None:
        point: Sequence[float] | None = None
        if origin is not None:
            array = host_copy(origin, FLOAT64, "origin")
            if array.shape != (3,):
                raise ValueError(f"origin must have shape (3,), not {array.shape}")
            point = array.tolist()
        self._state = State(
            point, Devices.chosen(device, devices, device_weights, min_rows_per_device)
        )
        self._traced = None
        for mesh in [meshes] if isinstance(meshes, Mesh) else meshes:
            self.add_mesh(mesh)

    # Queries

    def intersect(
        self,
        ray: Ray,
        active: Array | None = None,
        flags: RayFlags = RayFlags.ALL,
        **controls: Unpack[Controls],
    ) -> Hit:
        """The closest hit of each ray; on equal `t`, the smallest `global_prim_id`.

        Triangles are two-sided, and no ray passes between two that share an edge or a vertex. Rays
        that are false in `active` miss. `t`, `p`, `barycentric`, `geo_n`, `n` and `uv` are
        differentiable in the rays, vertices, transforms and uv. The face that was hit is held
        fixed, so silhouettes give no gradient.
        """
        wanted = _FIELDS.get(flags)
        if wanted is None:
            raise ValueError(f"flags must be a combination of rg.RayFlags, not {flags!r}")
        inputs = ray_inputs(ray, active)
        hit, version = self._query(_INTERSECT, inputs, wanted, controls, Hit)
        if hit:  # and not None, as with on_chunk
            hit._note_source(inputs, version)
        return hit

    def shadow_test(
        self, ray: Ray, active: Array | None = None, **controls: Unpack[Controls]
    ) -> Array:
        """Whether each ray hits anything: `intersect(ray).valid`, but faster."""
        return self._query(_SHADOW_TEST, ray_inputs(ray, active), 0, controls, first_output)[0]

    def spawn(self, hit: Hit, directions: Array, **controls: Unpack[Controls]) -> Ray:
        """Rays that leave the hits along `directions`, to either side, and do not hit them again.

        Each starts at `hit.p`, moved off the surface by a bound on its rounding error and kept
        clear of nearby walls. A miss gives a ray that hits nothing. The hits need
        `RayFlags.GEOMETRIC`, and the scene must not have changed since. Differentiable in `hit.p`
        and the directions.
        """
        if not isinstance(hit, Hit):
            raise TypeError(f"hit must be an rg.Hit, not {type(hit).__name__}")
        if hit.p is None:
            raise ValueError("hit has no p; intersect with rg.RayFlags.GEOMETRIC")
        ids = (hit.shape_id, hit.global_prim_id)
        inputs = (hit.p, hit.barycentric, *ids, hit._origins, directions)
        return self._query(OPERATIONS["spawn"], inputs, 0, controls, Ray, made_by=hit._version)[0]

    def global_geometry(self, **controls: Unpack[Controls]) -> Geometry:
        """All shapes in world space; differentiable in vertices and transforms."""
        return self._query(OPERATIONS["global_geometry"], (), 0, controls, Geometry)[0]

    # Changes

    def add_mesh(self, mesh: Mesh, dynamic: bool = False) -> int:
        """Adds a mesh and returns its shape id.

        Every shape can be updated. `dynamic` is a hint that this one will be, which saves
        regrouping the meshes when it first is.
        """
        if not isinstance(mesh, Mesh):
            raise TypeError(f"mesh must be an rg.Mesh, not {type(mesh).__name__}")
        state = self._state
        with state.lock:
            precision = np.promote_types(mesh.dtype, state.precision)
            return state.append(Shape.of_mesh(mesh, precision, dynamic), precision)

    def add_instance(self, source: int, transform: Array, dynamic: bool = False) -> int:
        """Places the mesh `source` again, sharing its vertices and tree; returns a new shape id.

        The [4, 4] `transform` multiplies from the left the transform that the source has now.
        `dynamic` has no effect, as instances always move cheaply.
        """
        state = self._state
        with state.lock:
            factors = (self._matrix(transform), *self._mesh(source).transform.factors())
            shape = Shape(Transform(to_world=merged(factors)), operator.index(source))
            return state.append(shape, state.precision)

    def update_mesh_vertices(self, shape_id: int, vertices: Array) -> None:
        """Gives a mesh as many new vertices. Its instances follow.

        NumPy arrays are converted to the scene's precision; a float64 tensor makes it float64.
        """
        state = self._state
        with state.lock:
            shape = self._mesh(shape_id)
            if framework_of(vertices) and precision_of(vertices, "vertices") > state.precision:
                state.remake(FLOAT64, state.shapes)
                shape = self._mesh(shape_id)
            state.update(
                shape_id, replace(shape, vertices=Held(vertices, state.precision, "vertices"))
            )

    def set_mesh_transform(self, shape_id: int, transform: Array, side: Side = "left") -> None:
        """Replaces a factor of a shape's transform, which is `left @ to_world @ right`."""
        self._change_transform(shape_id, side, lambda _: (self._matrix(transform),))

    def append_mesh_transform(self, shape_id: int, transform: Array, side: Side = "left") -> None:
        """Multiplies the left factor from the left, or the right one from the right.

        A tensor is followed afterwards only if it needs gradients.
        """
        framework = framework_of(transform)
        if framework and not framework.tracks(transform):
            transform = host_copy(transform, FLOAT64, "transform")

        def extend(factors: tuple[Held, ...]) -> tuple[Held, ...]:
            new = self._matrix(transform)
            return merged((new, *factors) if side == "left" else (*factors, new))

        self._change_transform(shape_id, side, extend)

    def build(self) -> None:
        """Builds every tree afresh. Optional: the first query builds what it needs."""
        self._state.sync_all(rebuild=True)

    def sync(self) -> None:
        """Applies updates now, and rereads every tensor.

        Needed only after an edit that PyTorch does not count, such as one through `.data`.
        """
        self._state.sync_all(rebuild=False)

    def _change_transform(
        self, shape_id: int, side: Side, change: Callable[[tuple[Held, ...]], tuple[Held, ...]]
    ) -> None:
        if side not in ("left", "right"):
            raise ValueError(f"side must be 'left' or 'right', not {side!r}")
        with self._state.lock:
            shape = self._shape(shape_id)
            transform = shape.transform._replace(**{side: change(getattr(shape.transform, side))})
            self._state.update(shape_id, replace(shape, transform=transform))

    def _matrix(self, transform: Array) -> Held:
        held = Held(transform, self._state.precision, "transform", on_host=True)
        # A product would hide a wrong shape or last row.
        _core.check_transform(held.with_stand_in(np.eye(4)).value)
        return held

    def _shape(self, shape_id: int) -> Shape:
        if not hasattr(shape_id, "__index__"):
            raise TypeError(f"a shape id must be an integer, not {type(shape_id).__name__}")
        if not 0 <= shape_id < len(self):
            raise ValueError(f"there is no shape {shape_id}; the scene has {len(self)}")
        return self._state.shapes[shape_id]

    def _mesh(self, shape_id: int) -> Shape:
        shape = self._shape(shape_id)
        if shape.source is not None:
            raise ValueError(
                f"shape {shape_id} is an instance; use its source, shape {shape.source}"
            )
        return shape

    # State

    def __len__(self) -> int:
        """The number of shapes."""
        return len(self._state.shapes)

    @property
    def dtype(self) -> Dtype:
        """The precision of results, as a NumPy dtype."""
        return self._state.precision

    @property
    def device(self) -> str:
        """Where it answers a query that has no array on a device: "cpu" or "cuda:n"."""
        number = self._state.first.device
        return device_name(number) if number else "cpu"

    @property
    @untraced
    def is_ready(self) -> bool:
        """Whether it has been built since the last shape was added."""
        return self._state.latest is not None

    @property
    @untraced
    def has_pending_updates(self) -> bool:
        """Whether the next query has updates to apply first."""
        version = self._state.latest
        return version is not None and (
            version.changes != self._state.changes
            or any(held.may_have_changed() for held in version.tensors)
        )

    @property
    @untraced
    def version(self) -> int:
        """Rises with every change of geometry."""
        self._state.reread()
        return self._state.changes

    @property
    def origin(self) -> NumpyArray:
        """The float64 point that the search measures from; zero in a float32 scene."""
        return np.array(self._info()["origin"])

    @property
    def face_offsets(self) -> NumpyArray:
        """[shapes + 1]: `global_prim_id = face_offsets[shape_id] + prim_id`."""
        return self._state.offsets(0)

    @property
    def vertex_offsets(self) -> NumpyArray:
        """[shapes + 1]: where each shape's vertices start in `global_geometry()`."""
        return self._state.offsets(1)

    @untraced
    def statistics(self) -> dict[str, Any]:
        """Counts of shapes, faces and tree nodes, and the work and time of the latest sync."""
        return {k: value for k, value in self._info().items() if k not in ("version", "origin")}

    def _info(self) -> dict[str, Any]:
        return _core.scene_info(self._current().known_handle())

    @untraced
    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file from which `rg.load` restores it exactly; see `rg.save`."""
        from ..io import save

        save(self, path)

    def __repr__(self) -> str:
        where = "" if self.device == "cpu" else f", {self.device}"
        return f"Scene({len(self)} shapes, {self.face_offsets[-1]} faces, {self.dtype}{where})"

    def _parts_of(self, state: State) -> Parts:
        shapes = [shape.parts() for shape in state.first.shapes]
        arrays = tuple([parts[0] for parts in shapes]), state.edge_mask
        devices = None if state.devices is None else tuple(state.devices)
        return arrays, (
            tuple([parts[1] for parts in shapes]),
            state.first.type_name,
            state.origin,
            devices,
        )

    def _become(self, parts: Parts) -> None:
        self._unbuilt, self._traced = parts, None

    def _state_from(self, parts: Parts) -> State:
        (arrays, edge_mask), (settings, type_name, origin, devices) = parts
        state, precision = State(origin, devices and Devices(*devices)), np.dtype(type_name)
        shapes = [Shape.of_parts(*own, precision) for own in zip(arrays, settings, strict=True)]
        state.load(precision, shapes, edge_mask)
        return state

    def _replace_arrays(self, replace: Callable[[str, Array], Array]) -> Scene:
        """A view of the scene as it is now, whose packed arrays are traced."""
        version = self._current()
        if version.framework not in (None, tape.FRAMEWORK):
            raise TypeError(
                "rg.vjp and rg.jvp take NumPy or CuPy arrays, but the scene holds tensors"
            )
        view = Scene.__new__(Scene)
        view._state, view._traced = self._state, version.traced(replace)
        return view

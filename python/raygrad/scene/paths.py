"""The paths between transmitters and receivers."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._arrays import Array
from .._operation import OPERATIONS, all_outputs, first_output
from ..streaming import Controls
from ..wave.materials import Materials, material_inputs
from .path_records import PathIds, TracedPaths, wedge_inputs
from .path_search import FIRST_CAPACITY, PathSearch, check_links, is_set
from .wedges import WedgeQueries, WedgeTopology

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MOST_SEQUENCES = 1 << 24


class PathQueries(WedgeQueries):
    __slots__ = ()

    def surfaces(self) -> Array:
        """For each face, the global id of the face that stands for its surface.

        A surface is made of faces that share edges, also across meshes, and lie in one plane.
        """
        return self._query(OPERATIONS["path_surfaces"], (), 0, None, first_output)[0]

    def _kept_surfaces(self) -> Array:
        """In a large city, finding them takes as long as a small search."""
        if (kept := (self._traced or self._current()).surfaces) is not None:
            return kept
        found, version = self._query(OPERATIONS["path_surfaces"], (), 0, None, first_output)
        if isinstance(found, np.ndarray):  # others may belong to a trace or a stream
            version.surfaces = found
        return found

    def find_paths(
        self,
        transmitters: Array,
        receivers: Array,
        transparent: Array | None = None,
        topology: WedgeTopology | None = None,
        *,
        max_depth: int = 3,
        line_of_sight: bool = True,
        reflection: bool = True,
        diffraction_order: int = 1,
        diffraction_lit_region: bool = True,
        solid_id: Array | None = None,
        diffuse: Array | None = None,
        material_id: Array | None = None,
        diffuse_samples: int = 1000,
        centers: tuple[Array, Array] | None = None,
        samples: int = 1_000_000,
        seed: int = 0,
        exhaustive: bool = False,
        max_sequences: int | None = None,
        capacity: int | None = None,
        **controls: Unpack[Controls],
    ) -> PathIds:
        """The search of `trace_paths` alone, which knows nothing of waves.

        `transparent` has a flag for each face that paths may pass through, and `topology` has the
        wedges that they may bend around. By default there are none of either. `diffuse` and
        `material_id` only tell which faces are rough.
        """
        check_links(transmitters, receivers)
        if max_sequences is None:
            max_sequences = _MOST_SEQUENCES if capacity is None else FIRST_CAPACITY
        if capacity is not None and diffuse is not None:
            raise ValueError("a search with diffuse scattering reads counts, so takes no capacity")
        wedges = None if topology is None else self.wedges(topology)
        search = PathSearch(
            self,
            (self._kept_surfaces(), transparent, *wedge_inputs(wedges)),
            solid_id,
            max_depth,
            bool(line_of_sight),
            bool(reflection),
            diffraction_order,
            not diffraction_lit_region,
            samples,
            seed,
            bool(exhaustive),
            max_sequences,
            controls,
        )
        ends, patches = (transmitters, receivers), None
        if capacity is not None:
            found, complete = search.fixed(*ends, capacity)
        else:
            sequences, complete = search.sequences(transmitters)
            found = search.paths(*ends, sequences)
        if diffuse is not None:
            found, has_tails = search.with_scattered(
                found, sequences, ends, centers or ends, (material_id, diffuse), diffuse_samples
            )
            patches, complete = found[-1], has_tails if is_set(complete) else complete
        tx, rx, interactions, primitives, wedge_ids, _ = found
        return PathIds(tx, rx, interactions, primitives, wedge_ids, patches, complete, topology)

    def evaluate_paths(
        self,
        paths: PathIds,
        transmitters: Array,
        receivers: Array,
        frequency: Array,
        materials: Materials,
        material_id: Array | None = None,
        *,
        diffuse: Array | None = None,
        tx_velocity: Array | None = None,
        rx_velocity: Array | None = None,
        shape_velocity: Array | None = None,
        thin_walls: bool = False,
        transmission: bool = True,
    ) -> TracedPaths:
        """The values of known paths, for these ends and materials and the scene as it is now.

        Nothing is traced: faces count as whole planes, and block nothing. `transmission` should be
        as it was for the search, since wedges make up for what does not pass their walls.
        Without `diffuse`, scattered paths carry nothing.
        """
        if not isinstance(paths, PathIds):
            raise TypeError(f"paths must be an rg.PathIds, not {type(paths).__name__}")
        ids = (paths.tx, paths.rx, paths.interactions, paths.primitives, paths.wedge_ids)
        wedges = wedge_inputs(None if paths.topology is None else self.wedges(paths.topology))
        walls = material_inputs(materials, frequency)
        options = (bool(thin_walls), bool(transmission))

        def evaluate(steps: tuple[Array, ...], *ends: tuple[Array, Array]) -> tuple[Array, ...]:
            places, velocities = zip(*ends, strict=True)
            inputs = (
                *steps,
                *places,
                None,
                None,
                *wedges,
                *velocities,
                shape_velocity,
                material_id,
            )
            operation = OPERATIONS["evaluate_paths"]
            return self._query(operation, (*inputs, *walls), 0, None, all_outputs, options)[0]

        source, target = (transmitters, tx_velocity), (receivers, rx_velocity)
        if paths.patches is None:
            values = evaluate(ids, source, target)
        else:
            moving = (receivers, None, None, rx_velocity, shape_velocity)
            inputs = (*ids[1:], material_id, paths.patches, *moving)
            parts = self._query(OPERATIONS["split_paths"], inputs, 0, None, all_outputs)[0]
            head_rx, head_kinds, tail_tx, tail_kinds, tail_wedges, slot, material = parts[:7]
            point, velocity, area = parts[8:]
            velocity = None if rx_velocity is None and shape_velocity is None else velocity
            head_ids = (paths.tx, head_rx, head_kinds, paths.primitives, paths.wedge_ids)
            tail_ids = (tail_tx, paths.rx, tail_kinds, paths.primitives, tail_wedges)
            head = evaluate(head_ids, source, (point, velocity))
            tail = evaluate(tail_ids, (point, velocity), target)
            patches = (slot, material, paths.patches, area, point)
            values = tuple(OPERATIONS["scatter_paths"]((*patches, *head, *tail, *walls, diffuse)))
        return TracedPaths(*ids, paths.patches, paths.complete, paths.topology, *values)

    def trace_paths(
        self,
        transmitters: Array,
        receivers: Array,
        frequency: Array,
        materials: Materials,
        material_id: Array | None = None,
        *,
        max_depth: int = 3,
        line_of_sight: bool = True,
        reflection: bool = True,
        transmission: bool = True,
        diffraction: bool | WedgeTopology = False,
        diffraction_order: int = 1,
        diffraction_lit_region: bool = True,
        solid_id: Array | None = None,
        diffuse: Array | None = None,
        diffuse_samples: int = 1000,
        centers: tuple[Array, Array] | None = None,
        samples: int = 1_000_000,
        seed: int = 0,
        exhaustive: bool = False,
        max_sequences: int | None = None,
        capacity: int | None = None,
        tx_velocity: Array | None = None,
        rx_velocity: Array | None = None,
        shape_velocity: Array | None = None,
        thin_walls: bool = False,
        **controls: Unpack[Controls],
    ) -> TracedPaths:
        """The paths from each transmitter to each receiver, each once, in flat arrays.

        Values are differentiable in the ends, velocities, materials, frequency, vertices and
        transforms. A link's paths do not depend on the other links.

        Args:
            transmitters, receivers: [T, 3] and [R, 3], or [3] for one.
            material_id: one for each face of the scene; by default 0. One out of range absorbs.
            max_depth: the most interactions in a path, up to 32.
            transmission: paths may pass through walls that let more than -300 dB through.
            diffraction: paths may bend around wedges. Those are `wedge_topology(material_id)`,
                or the ones given, which may include the free edges of sheets.
            diffraction_order: the most wedges in a path, up to 3.
            diffraction_lit_region: if false, keep only paths that bend into a wedge's shadow.
            solid_id: for each face, the closed solid that it bounds, or -1 for a sheet. A path
                passes a solid as one slab, from a TRANSMISSION to an EXIT.
            diffuse: [materials, 5]: S, the cross-polar share, the forward share, and the forward
                and backward exponents, as `rg.radio.Material` has them. With it, a patch of a face
                may scatter a path, once. Give the materials a `gain` of sqrt(1 - S^2) too.
            diffuse_samples: each end spreads this many patches over a whole sphere of rough faces.
            centers: [T, 3] and [R, 3], around which to spread them instead of the ends. Elements
                of one array must share their patches, or their phases would be unrelated.
            samples, seed: of the rays that each transmitter launches to find mirrors.
            exhaustive: launch no rays, and find every path. See `complete`.
            max_sequences: the most sequences of turns to keep: 2^24, or 2^16 with `capacity`. The
                exhaustive search stops at the number of turns that fits; for rays, more is an
                error.
            capacity: gives exactly this many rows, and takes room for `max_sequences` at once. The
                call then reads no counts, so it can be compiled. If either is too small, paths are
                missing and `complete` is false.
            tx_velocity, rx_velocity, shape_velocity: [T, 3], [R, 3] and [shapes, 3], in m/s.
            thin_walls: count the phase across a wall's thickness in free space as well, as Sionna
                RT does. Otherwise a wall of vacuum changes nothing.
        """
        transparent = None
        if transmission:
            inputs = (material_id, solid_id, *material_inputs(materials, frequency))
            operation = OPERATIONS["transparent_faces"]
            transparent = self._query(operation, inputs, 0, None, first_output)[0]
        topology = diffraction if isinstance(diffraction, WedgeTopology) else None
        if topology is None and diffraction:
            topology = self.wedge_topology(material_id)
        found = self.find_paths(
            transmitters,
            receivers,
            transparent,
            topology,
            max_depth=max_depth,
            line_of_sight=line_of_sight,
            reflection=reflection,
            diffraction_order=diffraction_order,
            diffraction_lit_region=diffraction_lit_region,
            solid_id=solid_id,
            diffuse=diffuse,
            material_id=material_id,
            diffuse_samples=diffuse_samples,
            centers=centers,
            samples=samples,
            seed=seed,
            exhaustive=exhaustive,
            max_sequences=max_sequences,
            capacity=capacity,
            **controls,
        )
        return self.evaluate_paths(
            found,
            transmitters,
            receivers,
            frequency,
            materials,
            material_id,
            diffuse=diffuse,
            tx_velocity=tx_velocity,
            rx_velocity=rx_velocity,
            shape_velocity=shape_velocity,
            thin_walls=thin_walls,
            transmission=transmission,
        )

"""The two estimates that make up one transmitter's radio map."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

from .._arrays import Array
from .._operation import OPERATIONS
from .._record import Record
from ..streaming import Controls
from ..wave.materials import Materials, material_inputs
from .queries import Queries
from .wedges import SceneWedges

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(eq=False, slots=True)
class MapSource(Record):
    """A transmitter with P slants of A elements; see `rg.radio.AntennaArray`."""

    position: Array  #: [1, 3]
    _: KW_ONLY
    orientation: Array = ((0.0, 0.0, 0.0),)
    elements: Array = ((0.0, 0.0, 0.0),)  #: [A, 3] in wavelengths
    slants: Array = (0.0,)
    precoding: Array = ((1.0,),)  #: [P, A] complex
    table: Array | None = None  #: [zeniths, azimuths, 2] complex: a measured pattern
    pattern: int = 0  #: without a table, a position in `rg.radio.PATTERNS`
    polarization_model: int = 2

    _continuous = ("position", "orientation", "elements", "slants", "precoding", "table")
    _settings = ("pattern", "polarization_model")


@dataclass(eq=False, slots=True)
class MapCells(Record):
    """A rectangle's cells, or without one the scene's last faces, which then block nothing."""

    shape: tuple[int, int]  #: rows and columns
    #: [3, 3]: a corner, the side along which columns are counted, and that for rows
    rectangle: Array | None = None
    max_crossings: int = 16  #: a ray may pass at least so many faces that are cells; 64 at most

    _settings = ("shape", "max_crossings")


@dataclass(eq=False, slots=True)
class CellGains(Record):
    """The gains of a run's parts add up to its own, and so do the squares of their errors."""

    path_gain: Array
    standard_error: Array

    _continuous = ("path_gain",)


def _inputs(source: MapSource, cells: MapCells) -> tuple[Array, ...]:
    if not isinstance(source, MapSource) or not isinstance(cells, MapCells):
        raise TypeError("source and cells must be an rg.MapSource and an rg.MapCells")
    antenna = (source.elements, source.slants, source.precoding, source.table)
    return source.position, source.orientation, *antenna, cells.rectangle


def _options(source: MapSource, cells: MapCells) -> tuple[float, ...]:
    rows, columns = cells.shape
    return source.pattern, source.polarization_model, columns, rows, cells.max_crossings


class RadioMapQueries(Queries):
    __slots__ = ()

    def radio_map_rays(
        self,
        source: MapSource,
        cells: MapCells,
        frequency: Array,
        materials: Materials,
        material_id: Array | None = None,
        diffuse: Array | None = None,
        *,
        max_depth: int = 3,
        line_of_sight: bool = True,
        reflection: bool = True,
        transmission: bool = True,
        samples: int = 10**6,
        seed: int = 0,
        part: int = 0,
        parts: int = 1,
        **controls: Unpack[Controls],
    ) -> CellGains:
        """Each cell's mean power of the paths that meet up to `max_depth` (32) walls.

        This is a step of `rg.radio.radio_map` that can be compiled. It is differentiable in the
        source, frequency, materials, vertices and transforms.

        Args:
            diffuse: [materials, 5], as `rg.radio.Scene.diffuse` gives it; without, none scatters.
            part, parts: chunks of 65,536 rays are dealt out to so many parts, and one is traced.
        """
        walls = (material_id, *material_inputs(materials, frequency), diffuse)
        inputs = (*_inputs(source, cells), *walls)
        rays = (samples, seed, part, parts, bool(transmission), max_depth)
        kinds = (bool(line_of_sight), bool(reflection), diffuse is not None)
        options = (*_options(source, cells), *rays, *kinds)
        return self._query(OPERATIONS["radio_map_rays"], inputs, 0, controls, CellGains, options)[0]

    def radio_map_edges(
        self,
        source: MapSource,
        cells: MapCells,
        wedges: SceneWedges,
        frequency: Array,
        materials: Materials,
        material_id: Array | None = None,
        *,
        transmission: bool = True,
        samples: int = 10**6,
        seed: int = 0,
        part: int = 0,
        parts: int = 1,
        **controls: Unpack[Controls],
    ) -> CellGains:
        """As `radio_map_rays`, for the paths that meet one wedge and nothing else.

        With `transmission`, their fields make up for the rays through a wedge's own walls.
        """
        if not isinstance(wedges, SceneWedges):
            raise TypeError(f"wedges must be an rg.SceneWedges, not {type(wedges).__name__}")
        edges = (wedges.start, wedges.end, wedges.n0, wedges.n1, wedges.prim0, wedges.prim1)
        walls = (material_id, *material_inputs(materials, frequency))
        inputs = (*_inputs(source, cells), *walls, *edges)
        options = (*_options(source, cells), samples, seed, part, parts, bool(transmission))
        operation = OPERATIONS["radio_map_edges"]
        return self._query(operation, inputs, 0, controls, CellGains, options)[0]

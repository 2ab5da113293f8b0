"""Tabulated BRDFs of rough surfaces: their values, and directions drawn from them.

Directions are local, with z along the normal. They point away from the surface and may have any
length. A row that is inactive, not finite or below the horizon gives zeros.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._arrays import INT32, Array, host_copy, layout_of
from .._boundary import traceable
from .._operation import OPERATIONS
from .._record import Record
from ..streaming import Controls

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(eq=False, slots=True)
class ScatteringTables(Record):
    """Power BRDFs per steradian, for TE and TM, which are the last axis of `values`.

    A table is [I, A, O, B, 2], over the incident cosine and azimuth and the outgoing ones, at the
    centers of cells of [0, 1] and [0, 2 pi). With A = 1 it is isotropic, and its last angle is the
    outgoing azimuth less the incident one.

    Args:
        values: one table, a stack [S, I, A, O, B, 2], or with `dims` any tables as [entries, 2].
        dims: [S, 4], each table's I, A, O and B.
        offset: [S], each table's first entry; by default they follow one another.
    """

    values: Array
    dims: Array | None = None
    offset: Array | None = None

    _continuous = ("values",)

    def __post_init__(self) -> None:
        if self.dims is None:
            shape = tuple(map(int, layout_of(self.values, "values").shape))
            if len(shape) not in (5, 6) or shape[-1] != 2:
                raise ValueError(
                    f"without dims, values must be [I, A, O, B, 2] or a stack of those, not {shape}"
                )
            self.dims = np.tile(np.array(shape[-5:-1], INT32), (*(shape[:-5] or (1,)), 1))
        if self.offset is None:
            sizes = np.prod(host_copy(self.dims, INT32, "dims"), axis=-1, dtype=np.int64)
            self.offset = np.cumsum(sizes) - sizes


def table_inputs(tables: ScatteringTables) -> tuple[Array, ...]:
    if not isinstance(tables, ScatteringTables):
        raise TypeError(f"tables must be an rg.wave.ScatteringTables, not {type(tables).__name__}")
    return tables.values, tables.dims, tables.offset


@dataclass(eq=False, slots=True)
class TableValues(Record):
    """A table's power BRDFs, per steradian."""

    f_te: Array
    f_tm: Array
    valid: Array

    _continuous = ("f_te", "f_tm")


@dataclass(eq=False, slots=True)
class ScatteringDistribution(Record):
    """Outgoing directions for each incident cell of a table."""

    marginal_cdf: Array  #: [I, A, O], up to and including each bin of the cosine
    conditional_cdf: Array  #: [I, A, O, B], of the azimuth within that bin
    density: Array  #: [I, A, O, B], per steradian


@dataclass(eq=False, slots=True)
class TableSamples(Record):
    """Outgoing directions drawn from a table, with their densities."""

    wo: Array
    pdf_forward: Array  #: per steradian, of wo given wi
    pdf_reverse: Array  #: of wi given wo
    valid: Array


def _distribution_inputs(given: ScatteringDistribution) -> tuple[Array, ...]:
    if not isinstance(given, ScatteringDistribution):
        raise TypeError(
            f"distribution must be an rg.wave.ScatteringDistribution, not {type(given).__name__}"
        )
    return given.marginal_cdf, given.conditional_cdf, given.density


@traceable
def scattering_table_eval(
    tables: ScatteringTables,
    wi: Array,
    wo: Array,
    slot: Array | None = None,
    active: Array | None = None,
    **controls: Unpack[Controls],
) -> TableValues:
    """Interpolates linearly on all four axes; differentiable in the directions and the values.

    `slot` is each row's table, or -1 for none, and is needed if there are several.
    """
    inputs = (*table_inputs(tables), active, slot, wi, wo)
    return OPERATIONS["scattering_table_eval"](inputs, 0, (), None, None, controls, TableValues)


@traceable
def scattering_distribution(values: Array) -> ScatteringDistribution:
    """Weights each cell of one table, [I, A, O, B, 2], by TE + TM times its outgoing cosine.

    It has no derivative. An incident cell with no weight at all gets a density of zero.
    """
    operation = OPERATIONS["scattering_distribution"]
    return operation((values,), 0, (), None, None, None, ScatteringDistribution)


@traceable
def scattering_table_sample(
    distribution: ScatteringDistribution,
    wi: Array,
    uniforms: Array,
    active: Array | None = None,
    **controls: Unpack[Controls],
) -> TableSamples:
    """Turns [..., 2] numbers in [0, 1) into a cosine and an azimuth. It has no derivative."""
    inputs = (*_distribution_inputs(distribution), active, wi, uniforms)
    return OPERATIONS["scattering_table_sample"](inputs, 0, (), None, None, controls, TableSamples)


def _either(forward: Array, reverse: Array) -> Array:
    return reverse if forward is None else forward


@traceable
def scattering_table_pdf(
    distribution: ScatteringDistribution,
    wi: Array,
    wo: Array,
    active: Array | None = None,
    *,
    reverse: bool = False,
    **controls: Unpack[Controls],
) -> Array:
    """The density per steradian with which `wo` is drawn given `wi`, or the reverse."""
    operation = OPERATIONS["scattering_table_pdf"]
    inputs = (_distribution_inputs(distribution)[2], active, wi, wo)
    wanted = operation.mask("pdf_reverse" if reverse else "pdf_forward")
    return operation(inputs, wanted, (), None, None, controls, _either)

/* The operation level_crossings. */
#include "backend/cpu/simd.h"
#include "mesh/ports.h"
#include "mesh/stencil.h"
#include "raygrad/isosurface.h"

RG_ROW_BUILDS(rg_crossing_kernel);

static rg_status count_samples(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    const rg_array *values = &call->arrays[CROSSING_VALUES];
    const rg_array *positions = &call->arrays[CROSSING_POSITIONS];
    if (positions->dtype && rg_element_count(positions) != 3 * rg_element_count(values))
        return RG_FAIL(RG_INVALID_ARGUMENT, "positions must have a row for each of the values");
    if (call->arrays[CROSSING_SPACING].dtype && values->ndim != 3)
        return RG_FAIL(RG_INVALID_ARGUMENT, "spacing needs values of shape [X,Y,Z]");
    if (rg_dim_known(dims, 'R') && rg_dim(dims, 'R') != 1)
        return RG_FAIL(RG_INVALID_ARGUMENT, "origin and spacing must have shape [3]");
    if (rg_dim(dims, 'V') > INT32_MAX / 2)
        return RG_FAIL(RG_INVALID_ARGUMENT, "ends is limited to 2^30 - 1 rows");
    rg_set_dim(dims, 'W', positions->dtype ? rg_dim(dims, 'V') : 0);
    rg_set_dim(dims, 'S', rg_element_count(values));
    rg_set_dim(dims, 'Y', values->ndim == 3 ? RG_MAX(values->shape[1], 1) : 1);
    rg_set_dim(dims, 'Z', values->ndim == 3 ? RG_MAX(values->shape[2], 1) : 1);
    return RG_OK;
}

#define MAYBE (RG_OPTIONAL | RG_DIFFERENTIABLE)

enum { END_VALUES = CROSSING_FRACTION + 1, END_POSITIONS };

#define AT_ENDS(source, copies)                                                                    \
    {                                                                                              \
        .procedure = rg_copy_few_rows,                                                             \
        .ports = {{RG_READS, source}, {RG_READS, CROSSING_ENDS}, {RG_WRITES, copies}},             \
        .differentiates = true                                                                     \
    }

const rg_op rg_op_level_crossings = {
    .name = "level_crossings",
    .arrays = {{"values", "N", RG_DIFFERENTIABLE},
               {"level", "", RG_DIFFERENTIABLE},
               {"ends", "V,2", RG_MAY_BE_NONE, RG_INDEX, 'S'},
               {"positions", "N,3", MAYBE},
               {"origin", "R,3", MAYBE | RG_FIRST_OPTIONAL},
               {"spacing", "R,3", MAYBE | RG_FIRST_OPTIONAL},
               {"vertices", "V,3", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"fraction", "V", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"end_values", "V,2", RG_INTERNAL | RG_DIFFERENTIABLE},
               {"end_positions", "W,6", RG_INTERNAL | RG_DIFFERENTIABLE}},
    .resolve = count_samples,
    .stages = {AT_ENDS(CROSSING_VALUES, END_VALUES),
               AT_ENDS(CROSSING_POSITIONS, END_POSITIONS),
               {.kernel = &rg_crossing_kernel,
                .rows = 'V',
                .ports = {{RG_READS, END_VALUES},
                          {RG_READS, CROSSING_LEVEL, 1},
                          {RG_READS, CROSSING_ENDS},
                          {RG_READS, END_POSITIONS},
                          {RG_READS, CROSSING_ORIGIN, 1},
                          {RG_READS, CROSSING_SPACING, 1},
                          {RG_WRITES, CROSSING_VERTICES},
                          {RG_WRITES, CROSSING_FRACTION}}}}};

RG_TYPED_FUNCTIONS(rg_mesh_level_crossings, level_crossings, rg_level_crossings)

/* The operation convert_splat_values. */
#include "backend/cpu/simd.h"
#include "raygrad/splats.h"

RG_ROW_BUILDS(rg_splat_value_kernel);

const rg_op rg_op_convert_splat_values = {
    .name = "convert_splat_values",
    .independent_rows = true,
    .arrays = {{"values", "N", RG_DIFFERENTIABLE}, {"result", "N", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .options = {{"conversion", RG_COLOR_TO_HARMONIC, 0, RG_COLOR_TO_BYTE, true}},
    .stages = {
        {.kernel = &rg_splat_value_kernel, .rows = 'N', .ports = {{RG_READS, 0}, {RG_WRITES, 1}}}}};

RG_TYPED_FUNCTIONS(rg_points_convert_values, convert_splat_values, rg_splat_values)

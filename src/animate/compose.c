#include "animate/compose.h"

#include "backend/cpu/simd.h"
#include "raygrad/animate.h"

RG_ROW_BUILDS(rg_compose_kernel);
RG_ROW_BUILDS(rg_assemble_kernel);
RG_ROW_BUILDS(rg_shift_kernel);

const rg_op rg_op_compose_transforms = {
    .name = "compose_transforms",
    .independent_rows = true,
    .arrays = {{"left", "N,4,4", RG_DIFFERENTIABLE},
               {"right", "N,4,4", RG_DIFFERENTIABLE},
               {"product", "N,4,4", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .stages = {{.kernel = &rg_compose_kernel,
                .rows = 'N',
                .ports = {{RG_READS, COMPOSE_LEFT},
                          {RG_READS, COMPOSE_RIGHT},
                          {RG_WRITES, COMPOSE_PRODUCT}}}}};

/* clang-format off */
const rg_op rg_op_scale_and_shift = {
    .name = "scale_and_shift",
    .independent_rows = true,
    .arrays = {{"values", "N", RG_DIFFERENTIABLE}, {"gain", "N"}, {"offset", "N"},
               {"result", "N", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .stages = {{.kernel = &rg_shift_kernel, .rows = 'N',
                .ports = {{RG_READS, SHIFT_VALUES}, {RG_READS, SHIFT_GAIN},
                          {RG_READS, SHIFT_OFFSET}, {RG_WRITES, SHIFT_RESULT}}}}};

const rg_op rg_op_make_transform = {
    .name = "make_transform",
    .independent_rows = true,
    .arrays = {{"rotation", "N,3,3", RG_DIFFERENTIABLE}, {"translation", "N,3", RG_DIFFERENTIABLE},
               {"scale", "N,3", RG_DIFFERENTIABLE},
               {"matrix", "N,4,4", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .stages = {{.kernel = &rg_assemble_kernel, .rows = 'N',
                .ports = {{RG_READS, PARTS_ROTATION}, {RG_READS, PARTS_TRANSLATION},
                          {RG_READS, PARTS_SCALE}, {RG_WRITES, PARTS_MATRIX}}}}};
/* clang-format on */

RG_TYPED_FUNCTIONS(rg_compose_transforms, compose_transforms, rg_composition)
RG_TYPED_FUNCTIONS(rg_make_transform, make_transform, rg_transform_parts)
RG_TYPED_FUNCTIONS(rg_scale_and_shift, scale_and_shift, rg_scaling)

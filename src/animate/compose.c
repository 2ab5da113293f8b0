#include "animate/compose.h"

#include "backend/cpu/simd.h"
#include "raygrad/animate.h"

RG_BUILDS(rg_kernel, rg_compose_kernel);

const rg_op rg_op_compose_transforms = {
    .name = "compose_transforms",
    .arrays = {{"left", "N,4,4", RG_DIFFERENTIABLE},
               {"right", "N,4,4", RG_DIFFERENTIABLE},
               {"product", "N,4,4", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .stages = {{.kernel = &rg_compose_kernel,
                .rows = 'N',
                .ports = {{RG_READS, COMPOSE_LEFT},
                          {RG_READS, COMPOSE_RIGHT},
                          {RG_WRITES, COMPOSE_PRODUCT}}}}};

RG_TYPED_FUNCTIONS(rg_compose_transforms, compose_transforms, rg_composition)

#include "propagate/take_rays.h"

#include "backend/cpu/simd.h"
#include "raygrad/reflections.h"

RG_ROW_BUILDS(rg_take_rays_kernel);

const rg_op rg_op_take_rays = {.name = "take_rays",
                               .arrays = {{"origins", "N,3", RG_DIFFERENTIABLE},
                                          {"directions", "N,3", RG_DIFFERENTIABLE},
                                          {"tmin", "N", RG_OPTIONAL},
                                          {"tmax", "N", RG_OPTIONAL},
                                          {"index", "K", RG_MAY_BE_NONE, RG_INDEX, 'N'},
                                          {"new_origins", "K,3", RG_OUTPUT | RG_DIFFERENTIABLE},
                                          {"new_directions", "K,3", RG_OUTPUT | RG_DIFFERENTIABLE},
                                          {"new_tmin", "K", RG_OUTPUT},
                                          {"new_tmax", "K", RG_OUTPUT}},
                               .stages = {{.kernel = &rg_take_rays_kernel,
                                           .rows = 'K',
                                           .ports = {{RG_READS, TAKE_ORIGINS, 1},
                                                     {RG_READS, TAKE_DIRECTIONS, 1},
                                                     {RG_READS, TAKE_TMIN, 1},
                                                     {RG_READS, TAKE_TMAX, 1},
                                                     {RG_READS, TAKE_INDEX},
                                                     {RG_WRITES, TAKEN + TAKE_ORIGINS},
                                                     {RG_WRITES, TAKEN + TAKE_DIRECTIONS},
                                                     {RG_WRITES, TAKEN + TAKE_TMIN},
                                                     {RG_WRITES, TAKEN + TAKE_TMAX}}}}};

RG_TYPED_FUNCTIONS(rg_take_rays, take_rays, rg_ray_choice)

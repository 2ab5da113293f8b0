#include "accel/triangle_leaf.h"

#include "backend/cpu/simd.h"

RG_FLOAT_BUILDS(rg_list_function, rg_list_triangles);
RG_FLOAT_BUILDS(rg_refit_function, rg_refit_triangles);

rg_primitives rg_triangle_primitives(const rg_triangles *triangles) {
    return (rg_primitives){.count =
                               triangles->runs ? triangles->runs[triangles->run_count].before : 0,
                           .leaf_bytes = triangles->device == RG_CPU ? sizeof(rg_triangle_leaf)
                                                                     : sizeof(rg_lone_triangle),
                           .data = triangles,
                           .list = rg_list_triangles[rg_simd_level()],
                           .refit = rg_refit_triangles[rg_simd_level()],
                           .device = triangles->device,
                           .fit = rg_fit_lone_triangles,
                           .runs = triangles->runs};
}

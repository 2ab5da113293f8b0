#include "mesh/laplacian.h"

#include "backend/cpu/simd.h"
#include "raygrad/mesh.h"

RG_ROW_BUILDS(rg_neighbors_kernel);
RG_ROW_BUILDS(rg_laplacian_kernel);

enum { VERTICES, EDGES, VECTORS, LENGTHS, SUM, MEAN, NEIGHBOR_SUMS };

const rg_op rg_op_laplacian = {
    .name = "laplacian",
    .arrays = {{"vertices", "V,3", RG_DIFFERENTIABLE},
               {"edges", "E,2", RG_MAY_BE_NONE, RG_INDEX, 'V'},
               {"vectors", "V,3", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"lengths", "V", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"sum", "", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"mean", "", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"neighbor_sums", "V,4", RG_INTERNAL | RG_DIFFERENTIABLE}},
    .options = {{"squared", 0, 0, 1, true}},
    .stages = {
        {.kernel = &rg_neighbors_kernel,
         .rows = 'E',
         .ports = {{RG_READS, VERTICES, 2}, {RG_READS, EDGES}, {RG_WRITES, NEIGHBOR_SUMS, 2}}},
        {.kernel = &rg_laplacian_kernel,
         .rows = 'V',
         .ports = {{RG_READS, NEIGHBOR_SUMS},
                   {RG_WRITES, VECTORS},
                   {RG_WRITES, LENGTHS},
                   {RG_WRITES, SUM, 1},
                   {RG_WRITES, MEAN, 1}}}}};

RG_TYPED_FUNCTIONS(rg_mesh_laplacian, laplacian, rg_laplacian)

/* The operations transition_function, wedge_coefficient and wedge_normals. */
#include "backend/cpu/simd.h"
#include "raygrad/diffraction.h"
#include "wave/utd_ports.h"

RG_ROW_BUILDS(rg_transition_kernel);
RG_ROW_BUILDS(rg_wedge_coefficient_kernel);
RG_ROW_BUILDS(rg_wedge_normals_kernel);

const rg_op rg_op_transition_function = {
    .name = "transition_function",
    .independent_rows = true,
    .arrays = {{"x", "N", RG_DIFFERENTIABLE | RG_NOT_NEGATIVE},
               {"value", "N,2", RG_OUTPUT | RG_DIFFERENTIABLE | RG_COMPLEX}},
    .stages = {{.kernel = &rg_transition_kernel,
                .rows = 'N',
                .ports = {{RG_READS, TRANSITION_X}, {RG_WRITES, TRANSITION_VALUE}}}}};

RG_TYPED_FUNCTIONS(rg_wave_transition_function, transition_function, rg_transition)

const rg_op rg_op_wedge_coefficient = {
    .name = "wedge_coefficient",
    .independent_rows = true,
    .arrays = {{"exterior_angle", "N", RG_DIFFERENTIABLE},
               {"source_azimuth", "N", RG_DIFFERENTIABLE},
               {"target_azimuth", "N", RG_DIFFERENTIABLE},
               {"distance", "N", RG_DIFFERENTIABLE},
               {"frequency", "N", RG_DIFFERENTIABLE},
               {"beta", "N", RG_DIFFERENTIABLE},
               {"soft", "N,2", RG_OUTPUT | RG_DIFFERENTIABLE | RG_COMPLEX},
               {"hard", "N,2", RG_OUTPUT | RG_DIFFERENTIABLE | RG_COMPLEX}},
    .stages = {{.kernel = &rg_wedge_coefficient_kernel,
                .rows = 'N',
                .ports = {{RG_READS, COEFFICIENT_EXTERIOR},
                          {RG_READS, COEFFICIENT_SOURCE_AZIMUTH},
                          {RG_READS, COEFFICIENT_TARGET_AZIMUTH},
                          {RG_READS, COEFFICIENT_DISTANCE},
                          {RG_READS, COEFFICIENT_FREQUENCY},
                          {RG_READS, COEFFICIENT_BETA},
                          {RG_WRITES, COEFFICIENT_SOFT},
                          {RG_WRITES, COEFFICIENT_HARD}}}}};

RG_TYPED_FUNCTIONS(rg_wave_wedge_coefficient, wedge_coefficient, rg_wedge_coefficient)

const rg_op rg_op_wedge_normals = {.name = "wedge_normals",
                                   .independent_rows = true,
                                   .arrays = {{"start", "N,3", RG_DIFFERENTIABLE},
                                              {"end", "N,3", RG_DIFFERENTIABLE},
                                              {"opposite0", "N,3", RG_DIFFERENTIABLE},
                                              {"opposite1", "N,3", RG_DIFFERENTIABLE | RG_OPTIONAL},
                                              {"boundary", "N", RG_OPTIONAL, RG_FLAG},
                                              {"n0", "N,3", RG_OUTPUT | RG_DIFFERENTIABLE},
                                              {"n1", "N,3", RG_OUTPUT | RG_DIFFERENTIABLE}},
                                   .stages = {{.kernel = &rg_wedge_normals_kernel,
                                               .rows = 'N',
                                               .ports = {{RG_READS, NORMALS_START},
                                                         {RG_READS, NORMALS_END},
                                                         {RG_READS, NORMALS_OPPOSITE},
                                                         {RG_READS, NORMALS_OPPOSITE + 1},
                                                         {RG_READS, NORMALS_BOUNDARY},
                                                         {RG_WRITES, NORMALS_OUT},
                                                         {RG_WRITES, NORMALS_OUT + 1}}}}};

RG_TYPED_FUNCTIONS(rg_wave_wedge_normals, wedge_normals, rg_wedge_normals)

/* The operations fresnel, layer_stack, jones_step and transmission_sequence. */
#include "wave/walls.h"

#include "backend/cpu/simd.h"

RG_ROW_BUILDS(rg_fresnel_terms_kernel);
RG_ROW_BUILDS(rg_layer_stack_kernel);
RG_ROW_BUILDS(rg_jones_kernel);
RG_ROW_BUILDS(rg_through_kernel);

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)
#define MAY_VARY (RG_OPTIONAL | RG_DIFFERENTIABLE)

/* clang-format off */
#define ACTIVE {"active", "N", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG}
#define VALID {"valid", "N", RG_OUTPUT, RG_FLAG}
#define TERMS \
    {"r_te", "N,2", SMOOTH | RG_COMPLEX}, {"r_tm", "N,2", SMOOTH | RG_COMPLEX}, \
    {"t_te", "N,2", SMOOTH | RG_COMPLEX}, {"t_tm", "N,2", SMOOTH | RG_COMPLEX}
#define FOUR(role, first) {role, first}, {role, (first) + 1}, {role, (first) + 2}, {role, (first) + 3}
/* clang-format on */

const rg_op rg_op_fresnel = {.name = "fresnel",
                             .independent_rows = true,
                             .arrays = {{"cos_theta", "N", RG_DIFFERENTIABLE},
                                        {"frequency", "N", RG_DIFFERENTIABLE},
                                        {"eps_r", "N", RG_DIFFERENTIABLE},
                                        {"sigma", "N", MAY_VARY},
                                        {"mu_r", "N", MAY_VARY},
                                        {"thickness", "N", MAY_VARY},
                                        ACTIVE,
                                        {"permittivity", "N,2", SMOOTH | RG_COMPLEX},
                                        TERMS,
                                        VALID},
                             .stages = {{.kernel = &rg_fresnel_terms_kernel,
                                         .rows = 'N',
                                         .ports = {FOUR(RG_READS, FRESNEL_COSINE),
                                                   {RG_READS, FRESNEL_MU_R},
                                                   {RG_READS, FRESNEL_THICKNESS},
                                                   {RG_READS, FRESNEL_ACTIVE},
                                                   {RG_WRITES, FRESNEL_PERMITTIVITY},
                                                   FOUR(RG_WRITES, FRESNEL_TERMS),
                                                   {RG_WRITES, FRESNEL_VALID}}}}};

RG_TYPED_FUNCTIONS(rg_wave_fresnel, fresnel, rg_fresnel)

enum { AFTER_STACK_INPUTS = 3 + RG_MATERIAL_ARRAY_COUNT };

const rg_op rg_op_layer_stack = {.name = "layer_stack",
                                 .independent_rows = true,
                                 .arrays = {{"cos_theta", "N", RG_DIFFERENTIABLE},
                                            {"material_id", "N", RG_OPTIONAL, RG_INDEX},
                                            ACTIVE,
                                            RG_MATERIAL_ARRAYS,
                                            TERMS,
                                            {"reflectance_te", "N", SMOOTH},
                                            {"reflectance_tm", "N", SMOOTH},
                                            {"transmittance_te", "N", SMOOTH},
                                            {"transmittance_tm", "N", SMOOTH},
                                            VALID},
                                 .resolve = rg_resolve_materials,
                                 .check = rg_check_materials,
                                 .stages = {{.kernel = &rg_layer_stack_kernel,
                                             .rows = 'N',
                                             .ports = {{RG_READS, STACK_COSINE},
                                                       {RG_READS, STACK_MATERIAL},
                                                       {RG_READS, STACK_ACTIVE},
                                                       RG_MATERIAL_PORTS(3, 1, ""),
                                                       FOUR(RG_WRITES, AFTER_STACK_INPUTS),
                                                       FOUR(RG_WRITES, AFTER_STACK_INPUTS + 4),
                                                       {RG_WRITES, AFTER_STACK_INPUTS + 8}}}}};

RG_TYPED_FUNCTIONS(rg_wave_layer_stack, layer_stack, rg_layer_stack)

const rg_op rg_op_jones_step = {.name = "jones_step",
                                .independent_rows = true,
                                .arrays = {{"field", "N,3,2", RG_DIFFERENTIABLE | RG_COMPLEX},
                                           {"direction", "N,3", RG_DIFFERENTIABLE},
                                           {"normal", "N,3", RG_DIFFERENTIABLE},
                                           {"material_id", "N", RG_OPTIONAL, RG_INDEX},
                                           ACTIVE,
                                           RG_MATERIAL_ARRAYS,
                                           {"new_field", "N,3,2", SMOOTH | RG_COMPLEX},
                                           {"new_direction", "N,3", SMOOTH},
                                           VALID},
                                .options = {{"transmit", 0, 0, 1, true}},
                                .resolve = rg_resolve_materials,
                                .check = rg_check_materials,
                                .stages = {{.kernel = &rg_jones_kernel,
                                            .rows = 'N',
                                            .ports = {FOUR(RG_READS, JONES_FIELD),
                                                      RG_MATERIAL_PORTS(5, 1, ""),
                                                      {RG_READS, 4},
                                                      {RG_WRITES, JONES_NEW_FIELD},
                                                      {RG_WRITES, JONES_NEW_DIRECTION},
                                                      {RG_WRITES, JONES_VALID}}}}};

RG_TYPED_FUNCTIONS(rg_wave_jones_step, jones_step, rg_jones_step)

static rg_status limit_walls(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'D') > RG_MAX_WALLS_IN_A_ROW)
        return RG_FAIL(RG_INVALID_ARGUMENT, "normal has %lld walls in a row; the limit is %d",
                       (long long)rg_dim(&plan->dims, 'D'), RG_MAX_WALLS_IN_A_ROW);
    return rg_resolve_materials(call, plan);
}

const rg_op rg_op_transmission_sequence = {
    .name = "transmission_sequence",
    .independent_rows = true,
    .arrays = {{"source", "N,3", RG_DIFFERENTIABLE},
               {"target", "N,3", RG_DIFFERENTIABLE},
               {"normal", "N,D,3", RG_DIFFERENTIABLE},
               {"material_id", "N,D", RG_OPTIONAL, RG_INDEX},
               {"wall_valid", "N,D", RG_OPTIONAL, RG_FLAG},
               {"tx_polarization", "N,3", RG_DIFFERENTIABLE},
               {"rx_polarization", "N,3", RG_DIFFERENTIABLE},
               {"tx_power", "N", MAY_VARY | RG_NOT_NEGATIVE},
               ACTIVE,
               RG_MATERIAL_ARRAYS,
               {"field_vector", "N,3,2", SMOOTH | RG_COMPLEX},
               {"coefficient", "N,2", SMOOTH | RG_COMPLEX},
               {"path_field", "N,2", SMOOTH | RG_COMPLEX},
               {"path_gain", "N", SMOOTH},
               {"path_length", "N", SMOOTH},
               {"delay", "N", SMOOTH},
               {"direction", "N,3", SMOOTH},
               VALID},
    .options = {{"isotropic", 0, 0, 1, true}, {"thin_walls", 0, 0, 1, true}},
    .resolve = limit_walls,
    .check = rg_check_materials,
    .stages = {{.kernel = &rg_through_kernel,
                .rows = 'N',
                .ports = {FOUR(RG_READS, THROUGH_SOURCE),
                          RG_MATERIAL_PORTS(9, 1, "D"),
                          FOUR(RG_READS, 4),
                          {RG_READS, 8},
                          FOUR(RG_WRITES, THROUGH_FIELD),
                          FOUR(RG_WRITES, THROUGH_LENGTH)}}}};

RG_TYPED_FUNCTIONS(rg_wave_transmission_sequence, transmission_sequence, rg_transmission)

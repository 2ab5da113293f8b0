/* The operations antenna_fields, element_positions, couple_antennas and direction_angles. */
#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "raygrad/radio.h"
#include "wave/material_arrays.h"
#include "wave/radio/ports.h"
#include "wave/radio/slots.h"

RG_ROW_BUILDS(rg_antenna_kernel);
RG_ROW_BUILDS(rg_element_kernel);
RG_ROW_BUILDS(rg_couple_kernel);
RG_ROW_BUILDS(rg_angles_kernel);

static rg_status count_tables(const rg_call *call, rg_plan *plan) {
    int64_t size = (int64_t)(call->options[ANTENNA_ZENITHS] * call->options[ANTENNA_AZIMUTHS]);
    int64_t entries = call->arrays[ANTENNA_TABLES].dtype ? rg_dim(&plan->dims, 'G') : 0;
    if (entries % size)
        return RG_FAIL(RG_INVALID_ARGUMENT, "tables has %lld rows, but one table has %lld",
                       (long long)entries, (long long)size);
    rg_set_dim(&plan->dims, 'G', entries);
    rg_set_dim(&plan->dims, 'K', entries / size);
    return rg_set_slots(plan, 'P', 'A', call->options[ANTENNA_SLOTS], "antennas");
}

/* With one antenna to a path, a direction's gradient is no sum, and is simply stored. */
static rg_status run_antennas(const rg_job *job, rg_arena *arena) {
    rg_stage stage = {.kernel = &rg_antenna_kernel,
                      .ports = {[ANTENNA_DIRECTION].terms = job->slots > 1,
                                [ANTENNA_ORIENTATION].terms = 1,
                                [ANTENNA_OFFSET].terms = 1,
                                [ANTENNA_SLANT].terms = 1,
                                [ANTENNA_TABLES] = {.terms = 4, .times = ""}}};
    rg_job own = *job;
    return rg_run_stage(&stage, &own, arena);
}

const rg_op rg_op_antenna_fields = {
    .name = "antenna_fields",
    .arrays = {{"direction", "P,3", RG_DIFFERENTIABLE},
               {"device", "P", 0, RG_INDEX, 'D'},
               {"orientation", "D,3", RG_DIFFERENTIABLE},
               {"span", "D,2", 0, RG_INDEX},
               {"kind", "E,2", 0, RG_INDEX},
               {"offset", "E,3", RG_DIFFERENTIABLE},
               {"slant", "E", RG_DIFFERENTIABLE},
               {"tables", "G,2,2", RG_OPTIONAL | RG_DIFFERENTIABLE | RG_COMPLEX},
               {"field", "P,A,2,2", RG_OUTPUT | RG_DIFFERENTIABLE | RG_COMPLEX}},
    .options = {{"antennas", 1, 1, RG_MAX_VALUES_PER_PATH, true},
                {"zeniths", 2, 2, 32768, true},
                {"azimuths", 1, 1, 32768, true}},
    .resolve = count_tables,
    .stages = {{.procedure = run_antennas,
                .differentiates = true,
                .rows = 'P',
                .slots = 'A',
                .ports = {{RG_READS, ANTENNA_DIRECTION},
                          {RG_READS, ANTENNA_DEVICE},
                          {RG_READS, ANTENNA_ORIENTATION},
                          {RG_READS, ANTENNA_SPAN},
                          {RG_READS, ANTENNA_KIND},
                          {RG_READS, ANTENNA_OFFSET},
                          {RG_READS, ANTENNA_SLANT},
                          {RG_READS, ANTENNA_TABLES},
                          {RG_WRITES, ANTENNA_FIELD}}}}};

RG_TYPED_FUNCTIONS(rg_radio_antenna_fields, antenna_fields, rg_antenna_fields)

const rg_op rg_op_element_positions = {
    .name = "element_positions",
    .arrays = {{"device", "E", 0, RG_INDEX, 'D'},
               {"offset", "E,3", RG_DIFFERENTIABLE},
               {"center", "D,3", RG_DIFFERENTIABLE},
               {"orientation", "D,3", RG_DIFFERENTIABLE},
               {"frequency", "", RG_DIFFERENTIABLE},
               {"position", "E,3", RG_OUTPUT | RG_DIFFERENTIABLE}},
    .check = rg_check_frequency,
    .stages = {{.kernel = &rg_element_kernel,
                .rows = 'E',
                .ports = {{RG_READS, ELEMENT_DEVICE},
                          {RG_READS, ELEMENT_OFFSET},
                          {RG_READS, ELEMENT_CENTER, 1},
                          {RG_READS, ELEMENT_ORIENTATION, 1},
                          {RG_READS, ELEMENT_FREQUENCY, 1},
                          {RG_WRITES, ELEMENT_POSITION}}}}};

RG_TYPED_FUNCTIONS(rg_radio_element_positions, element_positions, rg_element_positions)

static rg_status count_pairs(const rg_call *call, rg_plan *plan) {
    (void)call;
    double pairs = (double)rg_dim(&plan->dims, 'B') * (double)rg_dim(&plan->dims, 'A');
    return rg_set_slots(plan, 'P', 'S', pairs, "pairs of antennas");
}

const rg_op rg_op_couple_antennas = {
    .name = "couple_antennas",
    .arrays = {{"transfer", "P,2,2,2", RG_DIFFERENTIABLE | RG_COMPLEX},
               {"rx_field", "P,B,2,2", RG_DIFFERENTIABLE | RG_COMPLEX | RG_BY_CELL},
               {"tx_field", "P,A,2,2", RG_DIFFERENTIABLE | RG_COMPLEX | RG_BY_CELL},
               {"a", "P,S,2", RG_OUTPUT | RG_DIFFERENTIABLE | RG_COMPLEX}},
    .resolve = count_pairs,
    .stages = {{.kernel = &rg_couple_kernel,
                .rows = 'P',
                .slots = 'S',
                .ports = {{RG_READS, COUPLE_TRANSFER, 1},
                          {RG_READS, COUPLE_RX, 1},
                          {RG_READS, COUPLE_TX, 1},
                          {RG_WRITES, COUPLE_A}}}}};

RG_TYPED_FUNCTIONS(rg_radio_couple_antennas, couple_antennas, rg_antenna_coupling)

const rg_op rg_op_direction_angles = {.name = "direction_angles",
                                      .independent_rows = true,
                                      .arrays = {{"direction", "N,3", RG_DIFFERENTIABLE},
                                                 {"theta", "N", RG_OUTPUT | RG_DIFFERENTIABLE},
                                                 {"phi", "N", RG_OUTPUT | RG_DIFFERENTIABLE}},
                                      .stages = {{.kernel = &rg_angles_kernel,
                                                  .rows = 'N',
                                                  .ports = {{RG_READS, ANGLES_DIRECTION},
                                                            {RG_WRITES, ANGLES_THETA},
                                                            {RG_WRITES, ANGLES_PHI}}}}};

RG_TYPED_FUNCTIONS(rg_radio_direction_angles, direction_angles, rg_direction_angles)

/* The operations baseband, sum_channel, normalize_links and place_values. */
#include "backend/check.h"
#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "wave/radio/ports.h"
#include "wave/radio/slots.h"

#include <float.h>

RG_ROW_BUILDS(rg_relative_delay_kernel);
RG_ROW_BUILDS(rg_baseband_kernel);
RG_ROW_BUILDS(rg_channel_sum_kernel);
RG_ROW_BUILDS(rg_link_energy_kernel);
RG_ROW_BUILDS(rg_link_scale_kernel);
RG_ROW_BUILDS(rg_place_kernel);

#define PAIRS (RG_DIFFERENTIABLE | RG_COMPLEX)

static rg_status count_steps(const rg_call *call, rg_plan *plan) {
    double values = (double)rg_dim(&plan->dims, 'S') * call->options[BASEBAND_STEPS];
    return rg_set_slots(plan, 'P', 'U', values, "pairs of antennas times time_steps");
}

enum { A, TAU, DOPPLER, FREQUENCY, FIRST, DELAY, AT_BASEBAND };

const rg_op rg_op_baseband = {
    .name = "baseband",
    .arrays = {{"a", "P,S,2", PAIRS | RG_BY_CELL},
               {"tau", "P", RG_DIFFERENTIABLE},
               {"doppler", "P", RG_DIFFERENTIABLE},
               {"frequency", "", RG_DIFFERENTIABLE},
               {"first", "P", RG_OPTIONAL, RG_INDEX, 'P'},
               {"delay", "P", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"coefficient", "P,U,2", RG_OUTPUT | PAIRS}},
    .options = {{"time_steps", 1, 1, RG_MAX_VALUES_PER_PATH, true}, {"interval", 1, 0, DBL_MAX}},
    .resolve = count_steps,
    .stages = {{.kernel = &rg_relative_delay_kernel,
                .rows = 'P',
                .ports = {{RG_READS, TAU, 2}, {RG_READS, FIRST}, {RG_WRITES, DELAY}}},
               {.kernel = &rg_baseband_kernel,
                .rows = 'P',
                .slots = 'U',
                .ports = {{RG_READS, A, 1},
                          {RG_READS, DELAY, 1},
                          {RG_READS, DOPPLER, 1},
                          {RG_READS, FREQUENCY, 1},
                          {RG_WRITES, AT_BASEBAND}}}}};

RG_TYPED_FUNCTIONS(rg_radio_baseband, baseband, rg_baseband)

static rg_status count_responses(const rg_call *call, rg_plan *plan) {
    const double *o = call->options;
    double links = o[CHANNEL_RECEIVERS] * o[CHANNEL_TRANSMITTERS];
    int64_t values = rg_dim(&plan->dims, 'S');
    if (values % (int64_t)(o[CHANNEL_RX_ANTENNAS] * o[CHANNEL_TX_ANTENNAS]))
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "a has %lld columns, which is no multiple of rx_antennas times tx_antennas",
                       (long long)values);
    if ((double)rg_dim(&plan->dims, 'L') != links + 1)
        return RG_FAIL(RG_INVALID_ARGUMENT, "offsets must have %.0f entries, one more than links",
                       links + 1);
    RG_TRY(rg_set_slots(plan, 'P', 'S', (double)values, "values"));
    if (links * (double)values > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "the result would have more than 2^31 rows");
    rg_set_dim(&plan->dims, 'O', (int64_t)links * values);
    return rg_set_slots(plan, 'O', 'F', (double)rg_dim(&plan->dims, 'F'), "points");
}

static rg_status check_links(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    return rg_check_offsets(&call->arrays[CHANNEL_OFFSETS], "offsets", rg_dim(&plan->dims, 'P'),
                            arena);
}

static rg_status sum_paths(const rg_job *job, rg_arena *arena) {
    static const rg_stage stage = {.kernel = &rg_channel_sum_kernel,
                                   .ports = {[CHANNEL_DELAY].terms = 1}};
    rg_job own = *job;
    int64_t columns = rg_dim(&job->dims, 'S'), members = CHANNEL_GROUP;
    while (columns % members)
        members--;
    double pairs = job->options[CHANNEL_RX_ANTENNAS] * job->options[CHANNEL_TX_ANTENNAS];
    rg_set_dim(&own.dims, 'G', members);
    rg_set_dim(&own.dims, 'T', columns / (int64_t)pairs);
    if (job->pass == RG_VJP) {
        own.slots = (int32_t)rg_dim(&job->dims, 'P');
        own.rows = job->ports[CHANNEL_A].length;
    }
    own.rows /= members;
    return rg_run_stage(&stage, &own, arena);
}

const rg_op rg_op_sum_channel = {.name = "sum_channel",
                                 .arrays = {{"a", "P,S,2", PAIRS | RG_BY_CELL},
                                            {"delay", "P", RG_DIFFERENTIABLE},
                                            {"offsets", "L", 0, RG_INDEX},
                                            {"points", "F"},
                                            {"response", "O,F,2", RG_OUTPUT | PAIRS}},
                                 .options = {{"receivers", 1, 0, INT32_MAX, true},
                                             {"transmitters", 1, 0, INT32_MAX, true},
                                             {"rx_antennas", 1, 1, RG_MAX_VALUES_PER_PATH, true},
                                             {"tx_antennas", 1, 1, RG_MAX_VALUES_PER_PATH, true},
                                             {"bandwidth", 0, 0, 1e18},
                                             {"reversed", 0, 0, 1, true}},
                                 .resolve = count_responses,
                                 .check = check_links,
                                 .stages = {{.procedure = sum_paths,
                                             .differentiates = true,
                                             .rows = 'O',
                                             .slots = 'F',
                                             .ports = {{RG_READS, CHANNEL_A},
                                                       {RG_READS, CHANNEL_DELAY},
                                                       {RG_READS, CHANNEL_OFFSETS},
                                                       {RG_READS, CHANNEL_POINTS},
                                                       {RG_WRITES, CHANNEL_RESULT}}}}};

RG_TYPED_FUNCTIONS(rg_radio_sum_channel, sum_channel, rg_channel_sum)

static rg_status limit_values(const rg_call *call, rg_plan *plan) {
    (void)call;
    return rg_set_slots(plan, 'O', 'F', (double)rg_dim(&plan->dims, 'F'), "values");
}

enum { VALUES, LINK, WANTED, SCALED, ENERGY };

const rg_op rg_op_normalize_links = {
    .name = "normalize_links",
    .arrays = {{"values", "O,F,2", PAIRS},
               {"link", "O", 0, RG_INDEX, 'L'},
               {"energy", "L", RG_NOT_NEGATIVE},
               {"scaled", "O,F,2", RG_OUTPUT | PAIRS},
               {"found_energy", "L", RG_INTERNAL | RG_DIFFERENTIABLE}},
    .resolve = limit_values,
    .stages = {{.kernel = &rg_link_energy_kernel,
                .rows = 'O',
                .slots = 'F',
                .ports = {{RG_READS, VALUES}, {RG_READS, LINK}, {RG_WRITES, ENERGY, 1}}},
               {.kernel = &rg_link_scale_kernel,
                .rows = 'O',
                .slots = 'F',
                .ports = {{RG_READS, VALUES},
                          {RG_READS, LINK},
                          {RG_READS, ENERGY, 1},
                          {RG_READS, WANTED},
                          {RG_WRITES, SCALED}}}}};

RG_TYPED_FUNCTIONS(rg_radio_normalize_links, normalize_links, rg_link_normalization)

const rg_op rg_op_place_values = {.name = "place_values",
                                  .independent_rows = true,
                                  .arrays = {{"index", "N", RG_MAY_BE_NONE, RG_INDEX, 'E'},
                                             {"values", "E", RG_DIFFERENTIABLE},
                                             {"fill", "N", RG_OPTIONAL | RG_DIFFERENTIABLE},
                                             {"placed", "N", RG_OUTPUT | RG_DIFFERENTIABLE}},
                                  .stages = {{.kernel = &rg_place_kernel,
                                              .rows = 'N',
                                              .ports = {{RG_READS, PLACE_INDEX},
                                                        {RG_READS, PLACE_VALUES, 1},
                                                        {RG_READS, PLACE_FILL},
                                                        {RG_WRITES, PLACE_RESULT}}}}};

RG_TYPED_FUNCTIONS(rg_radio_place_values, place_values, rg_placed_values)

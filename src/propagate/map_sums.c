/* The operations precoded_power and combine_maps. */
#include "propagate/map_sums.h"

#include "backend/cpu/simd.h"
#include "base/operation.h"
#include "raygrad/radio_maps.h"

RG_ROW_BUILDS(rg_precoded_kernel);
RG_ROW_BUILDS(rg_combine_maps_kernel);

enum { MOST_ANTENNAS = 1 << 14 };

static rg_status count_cells(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'A') > MOST_ANTENNAS)
        return RG_FAIL(RG_INVALID_ARGUMENT, "precoding may have %d antennas at most",
                       MOST_ANTENNAS);
    rg_set_dim(&plan->dims, 'C', (int64_t)call->options[0]);
    return RG_OK;
}

const rg_op rg_op_precoded_power = {.name = "precoded_power",
                                    .arrays = {{"a", "P,A,2", RG_DIFFERENTIABLE | RG_COMPLEX},
                                               {"cell", "P", 0, RG_INDEX, 'C'},
                                               {"precoding", "A,2", RG_DIFFERENTIABLE | RG_COMPLEX},
                                               {"power", "C", RG_OUTPUT | RG_DIFFERENTIABLE}},
                                    .options = {{"cells", 3, 1, 1 << 28, true}},
                                    .resolve = count_cells,
                                    .stages = {{.kernel = &rg_precoded_kernel,
                                                .rows = 'P',
                                                .ports = {{RG_READS, PRECODED_A},
                                                          {RG_READS, PRECODED_CELL},
                                                          {RG_READS, PRECODED_WEIGHTS, 1, 0, "A"},
                                                          {RG_WRITES, PRECODED_POWER, 1}}}}};

RG_TYPED_FUNCTIONS(rg_radio_precoded_power, precoded_power, rg_precoded_power)

static rg_status limit_maps(const rg_call *call, rg_plan *plan) {
    (void)call;
    if ((double)rg_dim(&plan->dims, 'T') * (double)rg_dim(&plan->dims, 'C') > 0x1p30)
        return RG_FAIL(RG_INVALID_ARGUMENT, "first may have 2^30 cells at most, in all its maps");
    return RG_OK;
}

const rg_op rg_op_combine_maps = {.name = "combine_maps",
                                  .arrays = {{"first", "T,C", RG_DIFFERENTIABLE},
                                             {"second", "T,C", RG_OPTIONAL | RG_DIFFERENTIABLE},
                                             {"factor", "T", RG_OPTIONAL | RG_DIFFERENTIABLE},
                                             {"result", "T,C", RG_OUTPUT | RG_DIFFERENTIABLE}},
                                  .options = {{"in_quadrature", 0, 0, 1, true}},
                                  .resolve = limit_maps,
                                  .stages = {{.kernel = &rg_combine_maps_kernel,
                                              .rows = 'T',
                                              .slots = 'C',
                                              .ports = {{RG_READS, COMBINED_FIRST},
                                                        {RG_READS, COMBINED_SECOND},
                                                        {RG_READS, COMBINED_FACTOR, 1},
                                                        {RG_WRITES, COMBINED_RESULT}}}}};

RG_TYPED_FUNCTIONS(rg_radio_combine_maps, combine_maps, rg_combined_maps)

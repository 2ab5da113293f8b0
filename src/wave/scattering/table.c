/* The operations on scattering tables alone: evaluating, sampling and densities. */
#include "wave/scattering/table.h"

#include "backend/cpu/simd.h"
#include "raygrad/scattering.h"

RG_ROW_BUILDS(rg_table_lookup_kernel);
RG_ROW_BUILDS(rg_table_draw_kernel);

rg_status rg_resolve_tables(const rg_call *call, rg_plan *plan) {
    if (rg_dim(&plan->dims, 'E') > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "values has more entries than the limit of 2^31 - 1");
    if (!call->arrays[TABLE_SLOT].dtype && rg_dim(&plan->dims, 'S') != 1)
        return RG_FAIL(RG_INVALID_ARGUMENT, "slot is required, as dims lists %lld tables",
                       (long long)rg_dim(&plan->dims, 'S'));
    return RG_OK;
}

static rg_status check_sides(const rg_call *call, rg_plan *plan) {
    (void)call;
    int64_t entries = 1;
    for (const char *axis = "IAOB"; *axis; axis++) {
        int64_t side = rg_dim(&plan->dims, *axis);
        if (side < 1 || side > RG_MOST_TABLE_SIDE)
            return RG_FAIL(RG_INVALID_ARGUMENT,
                           "a table must have from 1 to %d cells along each axis, not %lld",
                           RG_MOST_TABLE_SIDE, (long long)side);
        entries *= side;
    }
    if (entries > INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT, "the table has more cells than the limit of 2^31 - 1");
    return RG_OK;
}

/* clang-format off */
const rg_op rg_op_scattering_table_eval = {
    .name = "scattering_table_eval",
    .independent_rows = true,
    .arrays = {TABLE_ARRAYS, {"wi", "N,3", RG_DIFFERENTIABLE}, {"wo", "N,3", RG_DIFFERENTIABLE},
               {"f_te", "N", RG_OUTPUT | RG_DIFFERENTIABLE},
               {"f_tm", "N", RG_OUTPUT | RG_DIFFERENTIABLE}, {"valid", "N", RG_OUTPUT, RG_FLAG}},
    .resolve = rg_resolve_tables,
    .check = rg_check_tables,
    .stages = {{.kernel = &rg_table_lookup_kernel, .rows = 'N',
                .ports = {TABLE_PORTS, {RG_READS, LOOKUP_WI}, {RG_READS, LOOKUP_WO},
                          {RG_WRITES, LOOKUP_TE}, {RG_WRITES, LOOKUP_TM},
                          {RG_WRITES, LOOKUP_VALID}}}}};

#define DISTRIBUTION_ARRAYS(flags) \
    {"marginal_cdf", "I,A,O", flags}, {"conditional_cdf", "I,A,O,B", flags}, \
    {"density", "I,A,O,B", flags}
#define INCIDENT_ARRAYS {"active", "N", RG_OPTIONAL | RG_ROW_MASK, RG_FLAG}, {"wi", "N,3"}
#define PDF_ARRAYS {"pdf_forward", "N", RG_OUTPUT}, {"pdf_reverse", "N", RG_OUTPUT}

const rg_op rg_op_scattering_distribution = {
    .name = "scattering_distribution",
    .arrays = {{"values", "I,A,O,B,2"}, DISTRIBUTION_ARRAYS(RG_OUTPUT)},
    .resolve = check_sides,
    .stages = {{.procedure = rg_build_distribution,
                .ports = {{RG_READS, 0}, {RG_WRITES, 1}, {RG_WRITES, 2}, {RG_WRITES, 3}}}}};

enum { MARGINAL, CONDITIONAL, DENSITY, ACTIVE, WI, UNIFORMS, WO, FORWARD, REVERSE, VALID };

const rg_op rg_op_scattering_table_sample = {
    .name = "scattering_table_sample",
    .independent_rows = true,
    .arrays = {DISTRIBUTION_ARRAYS(RG_BY_ELEMENT), INCIDENT_ARRAYS, {"uniforms", "N,2"},
               {"wo", "N,3", RG_OUTPUT}, PDF_ARRAYS, {"valid", "N", RG_OUTPUT, RG_FLAG}},
    .resolve = check_sides,
    .stages = {{.kernel = &rg_table_draw_kernel, .rows = 'N',
                .ports = {{RG_READS, DENSITY}, {RG_READS, ACTIVE}, {RG_READS, WI},
                          {RG_READS, UNIFORMS}, {RG_READS, MARGINAL}, {RG_READS, CONDITIONAL},
                          [DRAW_WO] = {RG_WRITES, WO}, {RG_WRITES, FORWARD},
                          {RG_WRITES, REVERSE}, {RG_WRITES, VALID}}}}};

enum { PDF_DENSITY, PDF_ACTIVE, PDF_WI, PDF_WO, PDF_FORWARD, PDF_REVERSE };

const rg_op rg_op_scattering_table_pdf = {
    .name = "scattering_table_pdf",
    .independent_rows = true,
    .arrays = {{"density", "I,A,O,B", RG_BY_ELEMENT}, INCIDENT_ARRAYS, {"wo", "N,3"}, PDF_ARRAYS},
    .resolve = check_sides,
    .stages = {{.kernel = &rg_table_draw_kernel, .rows = 'N',
                .ports = {{RG_READS, PDF_DENSITY}, {RG_READS, PDF_ACTIVE}, {RG_READS, PDF_WI},
                          [DRAW_GIVEN_WO] = {RG_READS, PDF_WO},
                          [DRAW_FORWARD] = {RG_WRITES, PDF_FORWARD}, {RG_WRITES, PDF_REVERSE}}}}};
/* clang-format on */

RG_TYPED_FUNCTIONS(rg_wave_scattering_table_eval, scattering_table_eval, rg_table_values)
RG_TYPED_FORWARD(rg_wave_scattering_distribution, scattering_distribution, rg_table_distribution)
RG_TYPED_FORWARD(rg_wave_scattering_table_sample, scattering_table_sample, rg_table_samples)
RG_TYPED_FORWARD(rg_wave_scattering_table_pdf, scattering_table_pdf, rg_table_densities)

/* The operation itu_properties, and its check of frequencies. */
#include "backend/check.h"
#include "backend/task.h"
#include "wave/itu.h"

typedef struct itu_rows {
    rg_port_data material, frequency;
    rg_dtype precision;
    bool clamps;
} itu_rows;

RG_KERNEL int material_in(const itu_rows *rows, int64_t i) {
    return ((const int32_t *)rows->material.value)[rg_row_in(&rows->material, i)];
}

RG_KERNEL double gigahertz_in(const itu_rows *rows, int64_t i) {
    return rg_read_real(rows->frequency.value, rows->precision, rg_row_in(&rows->frequency, i)) /
           1e9;
}

RG_KERNEL bool itu_law_holds(const itu_rows *rows, int64_t i) {
    double gigahertz = gigahertz_in(rows, i);
    bool holds = false;
    if (!(gigahertz > 0 && gigahertz <= 1e9))
        return false;
    (void)find_itu_law(material_in(rows, i), gigahertz, &holds);
    return holds || rows->clamps;
}

RG_CHECK(itu_law_holds, itu_rows)

#if RG_HOST
#include "backend/cpu/simd.h"

#include <stdio.h>

RG_ROW_BUILDS(rg_itu_kernel);

/* clang-format off */
static const char *const names[RG_ITU_MATERIAL_COUNT] = {
    "vacuum", "concrete", "brick", "plasterboard", "wood", "glass", "clear_acrylic",
    "ceiling_board", "chipboard", "plywood", "marble", "floorboard", "vinyl_tile", "carpet_tile",
    "asphalt_concrete", "metal", "very_dry_ground", "medium_dry_ground", "wet_ground"};
/* clang-format on */

static rg_status refuse_frequency(int material, double gigahertz) {
    char ranges[24 * ITU_MOST_RANGES];
    const itu_law *laws = itu_laws(material);
    for (int k = 0, used = 0; k < ITU_MOST_RANGES && laws[k].high > 0; k++)
        used += snprintf(ranges + used, sizeof ranges - (size_t)used, "%s%g to %g", k ? ", " : "",
                         laws[k].low, laws[k].high);
    return RG_FAIL(RG_INVALID_ARGUMENT,
                   "frequency is %g GHz, but ITU-R P.2040 gives %s only for %s GHz%s", gigahertz,
                   names[material], ranges,
                   gigahertz > 0 && gigahertz <= 1e9 ? "; set clamp to use the nearest end" : "");
}

static rg_port_data rows_of(const rg_array *array) {
    return (rg_port_data){array->data, .broadcast = rg_element_count(array) == 1};
}

static rg_status check_ranges(const rg_call *call, const rg_plan *plan, rg_arena *arena) {
    RG_TRY(rg_check_indices(&plan->arrays[ITU_MATERIAL], "material", 0, RG_ITU_MATERIAL_COUNT, NULL,
                            arena));
    itu_rows rows = {rows_of(&plan->arrays[ITU_MATERIAL]), rows_of(&plan->arrays[ITU_FREQUENCY]),
                     plan->precision, call->options[0] != 0};
    int64_t bad = find_not_itu_law_holds(arena, rg_dim(&plan->dims, 'N'), &rows, "frequency",
                                         "is outside the ranges of its ITU material");
    return bad < 0 ? RG_OK : refuse_frequency(material_in(&rows, bad), gigahertz_in(&rows, bad));
}

const rg_op rg_op_itu_properties = {.name = "itu_properties",
                                    .independent_rows = true,
                                    .arrays = {{"material", "N", 0, RG_INDEX},
                                               {"frequency", "N", RG_DIFFERENTIABLE},
                                               {"eps_r", "N", RG_OUTPUT | RG_DIFFERENTIABLE},
                                               {"sigma", "N", RG_OUTPUT | RG_DIFFERENTIABLE},
                                               {"clamped", "N", RG_OUTPUT, RG_FLAG}},
                                    .options = {{"clamp", 0, 0, 1, true}},
                                    .check = check_ranges,
                                    .stages = {{.kernel = &rg_itu_kernel,
                                                .rows = 'N',
                                                .ports = {{RG_READS, ITU_MATERIAL},
                                                          {RG_READS, ITU_FREQUENCY},
                                                          {RG_WRITES, ITU_EPS_R},
                                                          {RG_WRITES, ITU_SIGMA},
                                                          {RG_WRITES, ITU_CLAMPED}}}}};

RG_TYPED_FUNCTIONS(rg_wave_itu_properties, itu_properties, rg_itu_properties)
#endif

/* The operation visible_edge. */
#include "visibility/lone_rounds.h"

enum { SOURCE, POSITION, DIRECTION, TMIN, TMAX, FRACTIONS, SIGHT };
enum { ANY_VISIBLE = SIGHT + SIGHT_ARRAYS };

enum { AXIAL_SAMPLES = 4 };

RG_KERNEL float axial_fraction(int32_t number) {
    return number < 2 ? (number == 0 ? 0x1.47ae14p-6F : 0x1.555556p-2F)
                      : (number == 2 ? 0x1.555556p-1F : 0x1.f5c29p-1F);
}

RG_INLINE void open_edges(rg_round *round, int64_t end) {
    const rg_port_data *ports = round->job->ports;
    for (int64_t row = round->first; row < end; row++) {
        ((uint8_t *)ports[ANY_VISIBLE].value)[row] = false;
        round->rows[round->count] = (int32_t)(row - round->first);
        round->count += rg_is_active(&ports[SIGHT + SIGHT_ACTIVE], row);
    }
}

RG_INLINE double element(const rg_port_data *array, rg_dtype precision, int64_t row, int k) {
    return rg_read_real(array->value, precision, rg_row_in(array, row) * array->width + k);
}

/* A float32 sum or product, rounded to float64 and then to float32, is as if rounded once. */
RG_INLINE double rounded(rg_dtype precision, double value) {
    return precision == RG_FLOAT32 ? (float)value : value;
}

RG_KERNEL void place_samples(const rg_round *round, rg_dtype precision) {
    const rg_port_data *ports = round->job->ports;
    const void *given = ports[FRACTIONS].value;
    double fraction =
        given ? rg_read_real(given, precision, round->number) : axial_fraction(round->number);
    for (int64_t i = 0; i < round->count; i++) {
        int64_t row = round->first + round->rows[i];
        double tmin = element(&ports[TMIN], precision, row, 0);
        double span = rounded(precision, element(&ports[TMAX], precision, row, 0) - tmin);
        span *= !given || span > 0; /* a product, so that a span that is not finite stays so */
        double t = rounded(precision, tmin + rounded(precision, fraction * span));
        for (int k = 0; k < 3; k++) {
            double step = rounded(precision, t * element(&ports[DIRECTION], precision, row, k));
            rg_write_real(round->starts, precision, 3 * i + k,
                          element(&ports[SOURCE], precision, row, k));
            rg_write_real(round->ends, precision, 3 * i + k,
                          element(&ports[POSITION], precision, row, k) + step);
        }
    }
}

RG_INLINE void aim_at_edges(const rg_round *round) {
    if (round->job->precision == RG_FLOAT32)
        place_samples(round, RG_FLOAT32);
    else
        place_samples(round, RG_FLOAT64);
}

RG_INLINE void settle_edges(rg_round *round) {
    const rg_port_data *fractions = &round->job->ports[FRACTIONS];
    uint8_t *visible = (uint8_t *)round->job->ports[ANY_VISIBLE].value + round->first;
    int32_t open = 0;
    for (int32_t i = 0; i < round->count; i++) {
        visible[round->rows[i]] = round->ids[i] < 0;
        round->rows[open] = round->rows[i];
        open += round->ids[i] >= 0;
    }
    int64_t samples = fractions->value ? fractions->length : AXIAL_SAMPLES;
    round->count = round->number + 1 < samples ? open : 0;
}

RG_ROUNDS_TASK(look_at_edge, open_edges, aim_at_edges, settle_edges)

#if RG_HOST
#include "scene/scene.h"

static rg_status look_at_edges(const rg_job *job, rg_arena *arena) {
    static const rg_rounds rounds = {.sight_port = SIGHT,
                                     .lists = 1,
                                     .open = open_edges,
                                     .aim = aim_at_edges,
                                     .settle = settle_edges,
                                     .task = &RG_TASK_OF(look_at_edge)};
    return rg_run_rounds(&rounds, job, arena);
}

static rg_status check_fractions(const rg_call *call, rg_plan *plan) {
    int64_t count = rg_dim(&plan->dims, 'M');
    if (call->arrays[FRACTIONS].dtype && (count < 1 || count > RG_MAX_EDGE_FRACTIONS))
        return RG_FAIL(RG_INVALID_ARGUMENT, "fractions must have 1 to %d entries, not %lld",
                       RG_MAX_EDGE_FRACTIONS, (long long)count);
    return RG_OK;
}

const rg_op rg_op_visible_edge = {.name = "visible_edge",
                                  .independent_rows = true,
                                  .holder = &rg_scene_holder,
                                  .arrays = {{"source", "N,3"},
                                             {"edge_pos", "N,3"},
                                             {"edge_dir", "N,3"},
                                             {"tmin", "N"},
                                             {"tmax", "N"},
                                             {"fractions", "M", RG_OPTIONAL},
                                             RG_SIGHT_ARRAYS("N,K"),
                                             {"any_visible", "N", RG_OUTPUT, RG_FLAG}},
                                  .resolve = check_fractions,
                                  .stages = {{.procedure = look_at_edges,
                                              .rows = 'N',
                                              .ports = {{RG_READS, SOURCE},
                                                        {RG_READS, POSITION},
                                                        {RG_READS, DIRECTION},
                                                        {RG_READS, TMIN},
                                                        {RG_READS, TMAX},
                                                        {RG_READS, FRACTIONS},
                                                        RG_SIGHT_PORTS(SIGHT),
                                                        {RG_WRITES, ANY_VISIBLE}}}}};

RG_TYPED_QUERY(rg_scene_visible_edge, visible_edge, rg_scene, rg_edge_visibility)
#endif

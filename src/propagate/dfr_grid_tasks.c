#include "backend/atomic.h"
#include "backend/task.h"
#include "propagate/dfr_grid.h"

/* Moves the open lanes, or all, from one tally to the next. Any pointer may be NULL. */
typedef struct tallying {
    const uint8_t *open;
    const int32_t *ids; /* if bins are cells */
    int32_t bin, *from, *to;
} tallying;

RG_KERNEL void tally_lanes(const tallying *t, int64_t begin, int64_t end) {
    int32_t count = 0;
    for (int64_t i = begin; i < end; i++) {
        count += !t->open || t->open[i];
        int32_t bin = t->ids ? t->ids[4 * i + DIFFRACTION_CELL] : t->bin;
        if (!count || (i + 1 < end && (!t->ids || t->ids[4 * (i + 1) + DIFFRACTION_CELL] == bin)))
            continue;
        if (t->from)
            rg_add_count(&t->from[bin], -count);
        if (t->to)
            rg_add_count(&t->to[bin], count);
        count = 0;
    }
}

RG_RANGE_TASK(tally_lanes, tallying)

typedef struct edge_tally {
    const uint8_t *open;
    const int32_t *edges;
    int32_t order, *uses;
} edge_tally;

RG_KERNEL void tally_edges(const edge_tally *t, int64_t i) {
    for (int k = 0; k < t->order && t->open[i]; k++)
        rg_add_count(&t->uses[t->edges[i * t->order + k]], 1);
}

RG_TASK(tally_edges, edge_tally)

#if RG_HOST
#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "propagate/dfr_field.h"
#include "scene/scene.h"

RG_ROW_BUILDS(rg_draw_lane_kernel);
RG_ROW_BUILDS(rg_leave_lane_edge_kernel);
RG_ROW_BUILDS(rg_reflect_lane_kernel);
RG_ROW_BUILDS(rg_weigh_lane_kernel);

typedef struct summing {
    const rg_dfr_run *run;
    const rg_job *job;
    rg_job lanes;
    rg_dfr_field field;
    rg_sums sums;
    int64_t lanes_done, lanes_to_do; /* of all orders */
} summing;

static int32_t *tally_at(const rg_job *job, int port) {
    return port >= 0 && (job->wanted & RG_BIT(port)) ? job->ports[port].value : NULL;
}

static void tally(const summing *s, const rg_job *lanes, int from, int to, rg_arena *arena) {
    tallying t = {from < 0 ? NULL : lane_flags(lanes, LANES_OPEN),
                  s->run->is_coherent ? lane_ints(lanes, LANES_IDS, 0) : NULL,
                  (int32_t)lanes->options[SAMPLING_STRATEGY], tally_at(s->job, from),
                  tally_at(s->job, to)};
    if (t.from || t.to)
        launch_tally_lanes(arena, lanes->rows, &t);
}

/* What drawing the lanes has left to do, until each has its target and points. */
static rg_status complete_samples(rg_job *lanes, rg_arena *arena) {
    int strategy = (int)lanes->options[SAMPLING_STRATEGY];
    bool is_plain = rg_lanes_are_plain(lanes);
    bool leaves_later = !is_plain && (strategy == RG_DFR_KELLER || strategy == RG_DFR_SUFFIX);
    if (leaves_later) {
        RG_TRY(rg_solve_lanes(lanes, LANES_EARLIER_EDGES, arena));
        RG_TRY(rg_run_on_lanes(&rg_leave_lane_edge_kernel, lanes, arena));
    }
    if (strategy == RG_DFR_SUFFIX) {
        RG_TRY(rg_search_legs(lanes, LANES_HIT, arena));
        RG_TRY(rg_run_on_lanes(&rg_reflect_lane_kernel, lanes, arena));
    }
    if (leaves_later)
        rg_keep_lanes(lanes, LANES_OPEN, LANES_EDGES, arena);
    return is_plain ? RG_OK : rg_solve_lanes(lanes, LANES_EDGES, arena);
}

static rg_status sift_samples(const void *data, rg_job *lanes, int64_t first, int64_t row,
                              rg_arena *arena) {
    (void)row;
    const summing *s = data;
    lanes->options[SAMPLING_FIRST] = (double)first;
    RG_TRY(rg_run_on_lanes(&rg_draw_lane_kernel, lanes, arena));
    tally(s, lanes, -1, MAP_REJECTED_GEOMETRY, arena);
    RG_TRY(complete_samples(lanes, arena));
    rg_keep_lanes(lanes, LANES_OPEN, LANES_POINTS, arena);
    tally(s, lanes, MAP_REJECTED_GEOMETRY, MAP_REJECTED_VISIBILITY, arena);
    if (s->run->tests_visibility)
        RG_TRY(rg_test_paths(lanes, arena));
    tally(s, lanes, MAP_REJECTED_VISIBILITY, MAP_COUNT, arena);
    edge_tally edges = {lane_flags(lanes, LANES_OPEN), lane_ints(lanes, LANES_EDGES, 0),
                        lanes->ports[LANES_EDGES].width, tally_at(s->job, MAP_EDGE_USE)};
    if (edges.uses)
        launch_tally_edges(arena, lanes->rows, &edges);
    return rg_run_on_lanes(&rg_weigh_lane_kernel, lanes, arena);
}

/* The samples from `first` to `end` of one strategy, for paths of one order. */
static rg_status sum_samples(summing *s, int order, int strategy, int64_t first, int64_t end,
                             rg_arena *arena) {
    const rg_dfr_run *run = s->run;
    rg_job *lanes = &s->lanes, *field = &s->field.job;
    bool is_suffix = strategy == RG_DFR_SUFFIX;
    lanes->ports[LANES_EDGES].width = order;
    lanes->ports[LANES_EARLIER_EDGES].width = order - 1;
    lanes->ports[LANES_POINTS].width = 3 * (order + is_suffix);
    lanes->options[SAMPLING_STRATEGY] = strategy;
    lanes->options[SAMPLING_DIRECT] = is_suffix ? 0 : (double)run->samples[RG_DFR_DIRECT];
    lanes->options[SAMPLING_CONE] = (double)run->samples[is_suffix ? strategy : RG_DFR_KELLER];
    field->ports[DIFFRACTION_ACTIVE] = lanes->ports[LANES_OPEN];
    field->ports[DIFFRACTION_IDS] = lanes->ports[LANES_IDS];
    field->ports[DIFFRACTION_WEDGE_IDS] = lanes->ports[LANES_EDGES];
    field->ports[DIFFRACTION_WEIGHT] = lanes->ports[LANES_WEIGHT];
    field->ports[DIFFRACTION_TARGET] = lanes->ports[LANES_TARGET];
    field->ports[DIFFRACTION_FRACTIONS] = lanes->ports[LANES_FRACTIONS];
    for (int k = 0; k < 4; k++)
        s->field.stage.ports[DIFFRACTION_WEDGE_START + k].terms = order;
    for (; first < end; first += RG_CHUNK_ROWS) {
        int64_t rows = RG_MIN(end - first, RG_CHUNK_ROWS);
        RG_TRY(rg_sift_lanes(lanes, first, rows, sift_samples, s, arena));
        if (field->outputs)
            RG_TRY(rg_add_to_sums(&s->sums, field, lanes->rows, arena));
        s->lanes_done += rows;
        RG_TRY(rg_report_progress(&s->job->watch, (double)s->lanes_done / (double)s->lanes_to_do));
    }
    return RG_OK;
}

static void prepare_lanes(summing *s, int64_t rows, rg_arena *arena) {
    const rg_job *job = s->job;
    rg_lineup lineup = rg_line_up_states(job, arena);
    rg_job *lanes = &s->lanes;
    *lanes = rg_new_lanes(job, rows, s->run->most_order, arena);
    lanes->ports[LANES_NEXT_EDGES] = job->ports[MAP_NEXT_EDGES];
    lanes->ports[LANES_FRACTIONS] = (rg_port_data){job->ports[MAP_FRACTIONS].value, .length = 1,
                                                   .width = s->run->most_order, .broadcast = true};
    lanes->ports[LANES_LINEUP] =
        (rg_port_data){lineup.rows, .length = lineup.length, .width = LINEUP_WIDTH};
    lanes->ports[LANES_LIVE_STATES].value = lineup.offsets + rg_dim(&job->dims, 'T');
    memcpy(lanes->options, job->options + GRID_OPTIONS, DIFFRACTION_OPTIONS * sizeof(double));
    memcpy(lanes->options + SAMPLING_GRID, job->options, GRID_OPTIONS * sizeof(double));
    lanes->options[SAMPLING_SEED] = s->run->seed;
    lanes->options[SAMPLING_SOBOL] = s->run->uses_sobol;
    lanes->options[SAMPLING_REACH] = 1.25 * ((const rg_scene *)job->object)->diagonal;
}

rg_status rg_check_dfr_window(const double *options, double lanes) {
    if (options[MAP_LANE_OFFSET] > lanes || rg_dfr_window_end(options, lanes) > lanes)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "lane_offset %.0f and lane_count %.0f reach past the run's %.0f lanes",
                       options[MAP_LANE_OFFSET], options[MAP_LANE_COUNT], lanes);
    return RG_OK;
}

rg_status rg_sum_dfr_lanes(const rg_dfr_run *run, const rg_job *job, rg_arena *arena) {
    summing s = {run, job};
    int64_t first = (int64_t)job->options[MAP_LANE_OFFSET], lanes = 0;
    for (int strategy = 0; strategy <= RG_DFR_CENTERS; strategy++)
        lanes += run->samples[strategy];
    int64_t end = (int64_t)rg_dfr_window_end(job->options, (double)lanes);
    int64_t rows = RG_MIN(end - first, RG_CHUNK_ROWS);
    s.lanes_to_do = (end - first) * (run->most_order - run->least_order + 1);
    bool has_mirrors = run->samples[RG_DFR_SUFFIX] > 0;
    prepare_lanes(&s, rows, arena);
    rg_prepare_dfr_field(&s.field, job, job->options + GRID_OPTIONS, run->most_order, has_mirrors);
    rg_connect_dfr_field(&s.field, run->is_coherent ? DIFFRACTION_FIELD : DIFFRACTION_POWER,
                         MAP_SUM, 1);
    s.field.job.rows = rows;
    rg_open_sums(&s.sums, &s.field.stage, &s.field.job, arena);
    if (arena->measuring)
        return RG_OK;

    rg_preset_outputs(job, MAP_COUNT, MAP_PORTS_END, 0, sizeof(int32_t), arena);
    for (int port = DFR_PLANE_POINT; port <= DFR_PLANE_NORMAL; port++)
        if (job->pass == RG_VJP && !has_mirrors && (job->wanted & RG_BIT(port)))
            rg_fill(arena, job->ports[port].derivative, 0,
                    (size_t)job->ports[port].length * 3 * rg_dtype_size(job->precision));
    for (int order = run->least_order; order <= run->most_order; order++) {
        int64_t before = 0;
        for (int strategy = 0; strategy <= RG_DFR_CENTERS; before += run->samples[strategy++])
            RG_TRY(sum_samples(&s, order, strategy, RG_MAX(first - before, 0),
                               RG_MIN(end - before, run->samples[strategy]), arena));
    }
    rg_close_sums(&s.sums, arena);
    return RG_OK;
}
#endif

/* The operation trace_dfr_paths. Its lanes are in the order of the compact layout: by source, by
 * receiver, and by the source's own states. */
#include "backend/task.h"
#include "propagate/dfr_lineup.h"

enum { PATH_RECEIVERS = DFR_OWN_PORTS, PATH_TX, PATH_RX, PATH_EDGE };
enum { PATH_STATE = PATH_EDGE + 1, PATH_ORDER, PATH_COUNT, PATH_VALID }; /* of the search */
enum {
    PATH_POINTS = PATH_EDGE + 1,
    PATH_DIRECTION,
    PATH_DELAY,
    PATH_FIELD
}; /* of the evaluation */
enum { FIXED_LANES = DIFFRACTION_OPTIONS, CAPACITY };

typedef struct path_slice {
    rg_job lanes;
    rg_lineup lineup;
    int64_t first;
} path_slice;

RG_KERNEL void propose_paths(const path_slice *s, int64_t begin, int64_t end) {
    const rg_lineup *lineup = &s->lineup;
    int64_t receivers = s->lanes.ports[LANES_RECEIVERS].length;
    int order = s->lanes.ports[LANES_EDGES].width;
    for (int64_t i = begin; i < end;) {
        /* A run of lanes that have one source and one receiver. */
        int64_t lane = s->first + i;
        int32_t source = lineup->rows[lane / receivers * LINEUP_WIDTH + LINEUP_SOURCE];
        int64_t first = source < 0 ? lane / receivers : lineup->offsets[source];
        int64_t states = source < 0 ? 1 : lineup->offsets[source + 1] - first;
        int64_t within = lane - first * receivers, receiver = within / states;
        for (int64_t at = first + within % states; at < first + states && i < end; at++, i++) {
            int32_t *ids = lane_ints(&s->lanes, LANES_IDS, i);
            ids[DIFFRACTION_SOURCE_ID] = source;
            ids[DIFFRACTION_TARGET_ID] = (int32_t)receiver;
            ids[DIFFRACTION_MIRROR_ID] = -1;
            ids[DIFFRACTION_CELL] = lineup->states[at];
            for (int k = 0; k < order; k++)
                lane_ints(&s->lanes, LANES_EDGES, i)[k] =
                    lineup->rows[at * LINEUP_WIDTH + LINEUP_EDGES + k];
            lane_flags(&s->lanes, LANES_OPEN)[i] = source >= 0;
        }
    }
}

RG_RANGE_TASK(propose_paths, path_slice)

typedef struct path_list {
    rg_lane_list list;
    const int32_t *ids, *edges;
    int order;
    bool has_fixed_lanes;
    int64_t rows, receivers, states;
    int32_t *tx, *rx, *edge, *state, *orders;
    uint8_t *valid;
} path_list;

RG_KERNEL void write_found_paths(const path_list *p, int64_t lane) {
    if (!p->list.is_listed[lane])
        return;
    const int32_t *ids = p->ids + 4 * lane;
    int32_t tx = ids[DIFFRACTION_SOURCE_ID], rx = ids[DIFFRACTION_TARGET_ID], order = 0;
    int64_t row = p->has_fixed_lanes ? (tx * p->receivers + rx) * p->states + ids[DIFFRACTION_CELL]
                                     : rg_place_in_list(&p->list, lane);
    if (row >= p->rows)
        return;
    for (int k = 0; k < p->order; k++) {
        order += p->edges[lane * p->order + k] >= 0;
        if (p->edge)
            p->edge[row * p->order + k] = p->edges[lane * p->order + k];
    }
    int32_t *const columns[] = {p->tx, p->rx, p->state, p->orders};
    const int32_t values[] = {tx, rx, ids[DIFFRACTION_CELL], order};
    for (int k = 0; k < 4; k++)
        if (columns[k])
            columns[k][row] = values[k];
    if (p->valid)
        p->valid[row] = true;
}

RG_TASK(write_found_paths, path_list)

typedef struct path_ends {
    const int32_t *tx, *rx;
    int32_t *ids;
} path_ends;

RG_KERNEL void name_path_ends(const path_ends *p, int64_t row) {
    int32_t *ids = p->ids + 4 * row;
    ids[DIFFRACTION_SOURCE_ID] = p->tx[row];
    ids[DIFFRACTION_TARGET_ID] = p->rx[row];
    ids[DIFFRACTION_MIRROR_ID] = ids[DIFFRACTION_CELL] = -1;
}

RG_TASK(name_path_ends, path_ends)

#if RG_HOST
#include "backend/stage.h"
#include "propagate/dfr_arrays.h"

RG_ROW_BUILDS(rg_meet_lane_edge_kernel);

static rg_status sift_paths(const void *data, rg_job *lanes, int64_t first, int64_t row,
                            rg_arena *arena) {
    (void)row;
    launch_propose_paths(arena, lanes->rows,
                         &(path_slice){*lanes, *(const rg_lineup *)data, first});
    bool is_plain = rg_lanes_are_plain(lanes);
    RG_TRY(is_plain ? rg_run_on_lanes(&rg_meet_lane_edge_kernel, lanes, arena)
                    : rg_solve_lanes(lanes, LANES_EDGES, arena));
    rg_keep_lanes(lanes, LANES_OPEN, LANES_POINTS, arena);
    RG_TRY(rg_test_paths(lanes, arena));
    return is_plain ? rg_solve_lanes(lanes, LANES_EDGES, arena) : RG_OK;
}

static rg_status find_paths(const rg_job *job, rg_arena *arena) {
    const rg_port_data *ports = job->ports;
    rg_lineup lineup = rg_line_up_states(job, arena);
    int order = ports[DFR_STATE_EDGE].width;
    int64_t count = lineup.length * ports[PATH_RECEIVERS].length;
    int64_t most = rg_lane_batch_rows(count, arena);
    rg_job lanes = rg_new_lanes(job, most, order, arena);
    lanes.ports[LANES_RECEIVERS] = ports[PATH_RECEIVERS];
    memcpy(lanes.options, job->options, DIFFRACTION_OPTIONS * sizeof(double));
    path_list p = {
        rg_new_lane_list(lane_flags(&lanes, LANES_OPEN), most, ports[PATH_COUNT].value, arena),
        lane_ints(&lanes, LANES_IDS, 0),
        lane_ints(&lanes, LANES_EDGES, 0),
        order,
        job->options[FIXED_LANES] != 0,
        job->rows,
        ports[PATH_RECEIVERS].length,
        ports[DFR_STATE_EDGE].length,
        ports[PATH_TX].value,
        ports[PATH_RX].value,
        ports[PATH_EDGE].value,
        ports[PATH_STATE].value,
        ports[PATH_ORDER].value,
        ports[PATH_VALID].value};
    rg_preset_outputs(job, PATH_TX, PATH_ORDER, 0xff, sizeof(int32_t), arena);
    rg_preset_outputs(job, PATH_ORDER, PATH_COUNT, 0, sizeof(int32_t), arena);
    rg_preset_outputs(job, PATH_VALID, PATH_VALID + 1, 0, 1, arena);
    for (int64_t first = 0; first < count; first += most) {
        int64_t rows = RG_MIN(most, count - first);
        RG_TRY(rg_sift_lanes(&lanes, first, rows, sift_paths, &lineup, arena));
        rg_extend_lane_list(&p.list, lanes.rows, &RG_TASK_OF(write_found_paths), &p, arena);
        if (arena->measuring)
            break;
        RG_TRY(rg_report_progress(&job->watch, (double)(first + rows) / (double)count));
    }
    return RG_OK;
}

static rg_status evaluate_paths(const rg_job *job, rg_arena *arena) {
    const rg_port_data *ports = job->ports;
    path_ends ends = {ports[PATH_TX].value, ports[PATH_RX].value,
                      rg_arena_take(arena, (size_t)job->rows * 4 * sizeof(int32_t))};
    launch_name_path_ends(arena, job->rows, &ends);
    rg_dfr_field field;
    rg_prepare_dfr_field(&field, job, job->options, ports[PATH_EDGE].width, false);
    field.job.rows = job->rows;
    field.job.watch = job->watch;
    field.job.ports[DIFFRACTION_IDS] = (rg_port_data){ends.ids, .length = job->rows, .width = 4};
    rg_connect_dfr_field(&field, DIFFRACTION_TARGET, PATH_RECEIVERS, 1);
    rg_connect_dfr_field(&field, DIFFRACTION_WEDGE_IDS, PATH_EDGE, 0);
    for (int k = 0; k < 4; k++)
        rg_connect_dfr_field(&field, DIFFRACTION_POINTS + k, PATH_POINTS + k, 0);
    return rg_run_stage(&field.stage, &field.job, arena);
}

enum { RG_DFR_INPUT_NAMES, RECEIVERS };
enum {
    VALID = RECEIVERS + 1,
    TX_ID,
    RX_ID,
    STATE_ID,
    ORDER,
    EDGE,
    POINTS,
    DIRECTION,
    DELAY,
    FIELD
};
enum { COUNT = FIELD + 1, VERTICES, TRANSFORMS, RG_DFR_PLANE_NAMES, WEDGE_MATERIALS };

static rg_status size_paths(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    RG_TRY(rg_resolve_dfr_inputs(call, plan));
    double receivers = (double)rg_dim(dims, 'R');
    RG_TRY(rg_resolve_dfr(plan, false, RG_MAX_DIFFRACTION_ORDER,
                          (double)rg_dim(dims, 'A') * receivers));
    double rows = call->options[FIXED_LANES] == 0
                      ? call->options[CAPACITY]
                      : (double)rg_dim(dims, 'T') * receivers * (double)rg_dim(dims, 'Z');
    if (rows >= INT32_MAX)
        return RG_FAIL(RG_INVALID_ARGUMENT,
                       "the fixed-lane layout is limited to 2^31 - 2 rows, not %.0f; use the "
                       "compact one",
                       rows);
    rg_set_dim(dims, 'C', (int64_t)rows);
    return RG_OK;
}

#define SMOOTH (RG_OUTPUT | RG_DIFFERENTIABLE)
#define WINNER (RG_OUTPUT | RG_SAVED | RG_MAY_BE_NONE)

const rg_op rg_op_trace_dfr_paths = {
    .name = "trace_dfr_paths",
    .holder = &rg_scene_holder,
    .arrays = {RG_DFR_INPUT_ARRAYS(RG_MAY_BE_NONE),
               {"receivers", "R,3", RG_DIFFERENTIABLE | RG_FIRST_OPTIONAL},
               {"valid", "C", RG_OUTPUT, RG_FLAG},
               {"tx_id", "C", WINNER, RG_INDEX, 'T'},
               {"rx_id", "C", WINNER, RG_INDEX, 'R'},
               {"state_id", "C", RG_OUTPUT, RG_INDEX},
               {"order", "C", RG_OUTPUT, RG_INDEX},
               {"edge", "C,O", WINNER, RG_INDEX, 'K'},
               {"points", "C,O,3", SMOOTH},
               {"direction", "C,3", SMOOTH},
               {"delay", "C", SMOOTH},
               {"field", "C,3,2", SMOOTH | RG_COMPLEX},
               {"count", "", RG_OUTPUT, RG_INDEX},
               RG_DFR_FIXED_GEOMETRY,
               RG_DFR_PLANE_ARRAYS(0),
               RG_DFR_WEDGE_MATERIAL_ARRAY},
    .options = {RG_DFR_FIELD_OPTIONS,
                {"fixed_lanes", 0, 0, 1, true},
                {"capacity", 64, 0, INT32_MAX - 1, true}},
    .resolve = size_paths,
    .check = rg_check_materials,
    .stages = {RG_DFR_PLANE_STAGE,
               RG_DFR_WEDGE_MATERIAL_STAGE,
               {.procedure = find_paths,
                .rows = 'C',
                .ports = {RG_DFR_WEDGE_PORTS,
                          RG_DFR_SOURCE_PORTS,
                          [DFR_WEDGE_MATERIALS] = {RG_READS, WEDGE_MATERIALS},
                          RG_DFR_STATE_PORTS,
                          [PATH_RECEIVERS] = {RG_READS, RECEIVERS},
                          {RG_WRITES, TX_ID},
                          {RG_WRITES, RX_ID},
                          {RG_WRITES, EDGE},
                          {RG_WRITES, STATE_ID},
                          {RG_WRITES, ORDER},
                          {RG_WRITES, COUNT},
                          {RG_WRITES, VALID}}},
               {.procedure = evaluate_paths,
                .rows = 'C',
                .differentiates = true,
                .ports = {RG_DFR_WEDGE_PORTS,
                          RG_DFR_FIELD_PORTS,
                          [DFR_SOURCE] = {RG_READS, SOURCE},
                          [PATH_RECEIVERS] = {RG_READS, RECEIVERS},
                          {RG_READS, TX_ID},
                          {RG_READS, RX_ID},
                          {RG_READS, EDGE},
                          {RG_WRITES, POINTS},
                          {RG_WRITES, DIRECTION},
                          {RG_WRITES, DELAY},
                          {RG_WRITES, FIELD}}}}};

RG_TYPED_METHODS(rg_scene_trace_dfr_paths, trace_dfr_paths, rg_scene, rg_dfr_paths)
#endif

/* The operations dfr_states and dfr_state_pairs. Both try every edge after each of their parents,
 * which are sources or states: lane parent * edges + edge. */
#include "backend/task.h"
#include "propagate/dfr_lanes.h"

enum { NEXT_EDGES = DFR_OWN_PORTS, NEW_SOURCE, NEW_EDGE, NEW_VALID, NEW_COUNT };
enum { PROBES, CAPACITY };

typedef struct building {
    rg_port_data state_source, state_edge, state_valid; /* none if the parents are sources */
    const int32_t *next_edges;
    int64_t edge_count, capacity, first;
    int order;
    rg_lane_list list;
    uint8_t *found; /* by row of the batch */
    int32_t *source, *edge;
    uint8_t *valid;
} building;

/* Returns whether the candidate may be a state. */
RG_KERNEL bool describe_candidate(const building *b, int64_t parent, int64_t next, int32_t *source,
                                  int32_t *edges) {
    bool valid = rg_is_active(&b->state_valid, parent);
    const int32_t *sources = (const int32_t *)b->state_source.value;
    *source = b->order == 1 ? (int32_t)parent : sources ? sources[parent] : -1;
    for (int k = 0; k + 1 < b->order; k++)
        edges[k] = valid ? ((const int32_t *)b->state_edge.value)[parent * (b->order - 1) + k] : -1;
    edges[b->order - 1] = b->next_edges ? b->next_edges[next] : (int32_t)next;
    return valid && (b->order == 1 || edges[b->order - 2] != edges[b->order - 1]);
}

typedef struct building_slice {
    building call;
    rg_job lanes;
    int64_t row;
} building_slice;

RG_KERNEL void propose_states(const building_slice *s, int64_t begin, int64_t end) {
    const building *b = &s->call;
    int64_t lane = b->first + s->row + begin;
    int64_t parent = lane / b->edge_count, next = lane % b->edge_count;
    for (int64_t i = begin; i < end; i++) {
        int32_t *ids = lane_ints(&s->lanes, LANES_IDS, i);
        lane_flags(&s->lanes, LANES_PENDING)[i] = describe_candidate(
            b, parent, next, &ids[DIFFRACTION_SOURCE_ID], lane_ints(&s->lanes, LANES_EDGES, i));
        ids[DIFFRACTION_TARGET_ID] = ids[DIFFRACTION_MIRROR_ID] = -1;
        ids[DIFFRACTION_CELL] = (int32_t)(s->row + i);
        b->found[s->row + i] = false;
        parent += ++next == b->edge_count;
        next = next == b->edge_count ? 0 : next;
    }
}

RG_RANGE_TASK(propose_states, building_slice)

RG_KERNEL void accept_open_states(const building_slice *s, int64_t i) {
    uint8_t open = lane_flags(&s->lanes, LANES_OPEN)[i];
    s->call.found[lane_ints(&s->lanes, LANES_IDS, i)[DIFFRACTION_CELL]] |= open;
    lane_flags(&s->lanes, LANES_PENDING)[i] &= open ^ 1;
}

RG_TASK(accept_open_states, building_slice)

RG_KERNEL void write_found_states(const building *b, int64_t row) {
    int64_t place = rg_place_in_list(&b->list, row), lane = b->first + row;
    if (!b->found[row] || place >= b->capacity)
        return;
    int32_t source, edges[RG_MAX_DIFFRACTION_ORDER];
    (void)describe_candidate(b, lane / b->edge_count, lane % b->edge_count, &source, edges);
    if (b->source)
        b->source[place] = source;
    for (int k = 0; k < b->order && b->edge; k++)
        b->edge[place * b->order + k] = edges[k];
    if (b->valid)
        b->valid[place] = true;
}

RG_TASK(write_found_states, building)

#if RG_HOST
#include "propagate/dfr_arrays.h"

RG_ROW_BUILDS(rg_lane_probe_kernel);

static rg_status sift_states(const void *data, rg_job *lanes, int64_t first, int64_t row,
                             rg_arena *arena) {
    (void)first;
    building_slice s = {*(const building *)data, *lanes, row};
    int probes = (int)lanes->options[LANES_STEPS];
    launch_propose_states(arena, lanes->rows, &s);
    for (int probe = -1; probe < probes && s.lanes.rows; probe++) {
        s.lanes.options[LANES_STEP] = probe;
        RG_TRY(rg_run_on_lanes(&rg_lane_probe_kernel, &s.lanes, arena));
        if (probe >= 0)
            RG_TRY(rg_test_legs(&s.lanes, s.call.order == 1, arena));
        if (!probes)
            s.lanes.ports[LANES_OPEN] = s.lanes.ports[LANES_PENDING];
        if (probe >= 0 || !probes)
            launch_accept_open_states(arena, s.lanes.rows, &s);
        rg_keep_lanes(&s.lanes, LANES_PENDING, LANES_EDGES, arena);
    }
    lanes->rows = 0; /* `found` has the result */
    return RG_OK;
}

static rg_status build_states(const rg_job *job, rg_arena *arena) {
    const rg_port_data *ports = job->ports;
    building b = {ports[DFR_STATE_SOURCE],        ports[DFR_STATE_EDGE],
                  ports[DFR_STATE_VALID],         ports[NEXT_EDGES].value,
                  rg_dim(&job->dims, 'H'),        (int64_t)job->options[CAPACITY],
                  .order = ports[NEW_EDGE].width, .source = ports[NEW_SOURCE].value,
                  .edge = ports[NEW_EDGE].value,  .valid = ports[NEW_VALID].value};
    int64_t count = rg_dim(&job->dims, b.order == 1 ? 'T' : 'Z') * b.edge_count;
    int64_t most = rg_lane_batch_rows(count, arena);
    rg_job lanes = rg_new_lanes(job, most, b.order, arena);
    lanes.options[LANES_STEPS] = job->options[PROBES];
    b.found = rg_arena_take(arena, (size_t)most);
    b.list = rg_new_lane_list(b.found, most, ports[NEW_COUNT].value, arena);
    rg_preset_outputs(job, NEW_SOURCE, NEW_VALID, 0xff, sizeof(int32_t), arena);
    rg_preset_outputs(job, NEW_VALID, NEW_COUNT, 0, 1, arena);
    for (; b.first < count; b.first += most) {
        int64_t rows = RG_MIN(most, count - b.first);
        RG_TRY(rg_sift_lanes(&lanes, b.first, rows, sift_states, &b, arena));
        rg_extend_lane_list(&b.list, rows, &RG_TASK_OF(write_found_states), &b, arena);
        if (arena->measuring)
            break;
        RG_TRY(rg_report_progress(&job->watch, (double)(b.first + rows) / (double)count));
    }
    return RG_OK;
}

static rg_status size_states(const rg_call *call, rg_plan *plan) {
    rg_dims *dims = &plan->dims;
    bool has_states = rg_dim_known(dims, 'Z');
    if (!rg_dim_known(dims, 'H'))
        rg_set_dim(dims, 'H', rg_dim(dims, 'K'));
    double lanes = (double)rg_dim(dims, has_states ? 'Z' : 'T') * (double)rg_dim(dims, 'H');
    RG_TRY(rg_resolve_dfr(plan, false, RG_MAX_DIFFRACTION_ORDER - 1, lanes));
    rg_set_dim(dims, 'C', (int64_t)call->options[CAPACITY]);
    rg_set_dim(dims, 'D', rg_dim(dims, 'O') + 1);
    if (has_states)
        rg_set_dim(dims, 'T', INT32_MAX); /* their sources are only copied */
    return RG_OK;
}

/* clang-format off */
#define NEW_STATE_ARRAYS \
    {"source_id", "C", RG_OUTPUT, RG_INDEX}, {"edge", "C,D", RG_OUTPUT, RG_INDEX}, \
    {"valid", "C", RG_OUTPUT, RG_FLAG}, {"count", "", RG_OUTPUT, RG_INDEX}
#define NEW_STATE_PORTS(first) \
    [NEW_SOURCE] = {RG_WRITES, first}, {RG_WRITES, (first) + 1}, {RG_WRITES, (first) + 2}, \
    {RG_WRITES, (first) + 3}
#define BUILDER_OPTIONS {"probes", 0, 0, 4096, true}, {"capacity", 64, 0, INT32_MAX - 1, true}
/* clang-format on */

enum { START, END, N0, N1, SOURCE, PREFIX_PRIM, LIT_STATES };
enum { VERTICES = LIT_STATES + 4, TRANSFORMS, RG_DFR_PLANE_NAMES };

const rg_op rg_op_dfr_states = {
    .name = "dfr_states",
    .holder = &rg_scene_holder,
    .arrays = {RG_DFR_WEDGE_ARRAYS(0), RG_DFR_SOURCE_ARRAYS(0), NEW_STATE_ARRAYS,
               RG_DFR_FIXED_GEOMETRY, RG_DFR_PLANE_ARRAYS(0)},
    .options = {BUILDER_OPTIONS},
    .resolve = size_states,
    .stages = {RG_DFR_PLANE_STAGE,
               {.procedure = build_states,
                .ports = {RG_DFR_SOURCE_PORTS, RG_DFR_WEDGE_PORTS, NEW_STATE_PORTS(LIT_STATES)}}}};

RG_TYPED_QUERY(rg_scene_dfr_states, dfr_states, rg_scene, rg_dfr_lit_states)

enum { STATE_SOURCE = N1 + 1, STATE_EDGE, STATE_VALID, CANDIDATES, PAIRS };

const rg_op rg_op_dfr_state_pairs = {
    .name = "dfr_state_pairs",
    .holder = &rg_scene_holder,
    .arrays = {RG_DFR_WEDGE_ARRAYS(0),
               RG_DFR_STATE_ARRAYS(0),
               {"next_edges", "H", RG_OPTIONAL, RG_INDEX, 'K'},
               NEW_STATE_ARRAYS},
    .options = {BUILDER_OPTIONS},
    .resolve = size_states,
    .stages = {
        {.procedure = build_states,
         .ports = {RG_DFR_WEDGE_PORTS, RG_DFR_STATE_PORTS, [NEXT_EDGES] = {RG_READS, CANDIDATES},
                   NEW_STATE_PORTS(PAIRS)}}}};

RG_TYPED_QUERY(rg_scene_dfr_state_pairs, dfr_state_pairs, rg_scene, rg_dfr_state_pairs)
#endif
